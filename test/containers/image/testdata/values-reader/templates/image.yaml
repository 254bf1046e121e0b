image: {{ required "global.image is not set" .Values.global.image }}
