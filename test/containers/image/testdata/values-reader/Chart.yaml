apiVersion: v2
name: values-reader
description: Prints the image that a values file gives to HashiCorp's chart.
version: 1.0.0
