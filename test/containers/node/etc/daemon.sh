# daemon.sh NAME runs one part of the cluster.
case $1 in
etcd)
  exec etcd --data-dir=/var/lib/etcd \
    --listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379 \
    --listen-peer-urls=http://127.0.0.1:2380
  ;;
kube-apiserver)
  exec kube-apiserver --etcd-servers=http://127.0.0.1:2379 \
    --advertise-address=10.244.0.1 --service-cluster-ip-range=10.96.0.0/24 \
    --tls-cert-file=apiserver.crt --tls-private-key-file=apiserver.key \
    --token-auth-file=tokens.csv --authorization-mode=RBAC \
    --service-account-issuer=https://kubernetes.default.svc \
    --service-account-key-file=apiserver.key --service-account-signing-key-file=apiserver.key \
    --kubelet-preferred-address-types=InternalIP
  ;;
kube-controller-manager | kube-scheduler)
  exec "$1" --kubeconfig=kubeconfig --leader-elect=false --secure-port=0
  ;;
containerd)
  exec containerd --config=containerd.toml
  ;;
kubelet)
  exec kubelet --config=kubelet.yaml --kubeconfig=kubeconfig --node-ip=10.244.0.1
  ;;
kube-proxy)
  exec kube-proxy --kubeconfig=kubeconfig --proxy-mode=nftables --conntrack-max-per-core=0 \
    --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0 --oom-score-adj=0
  ;;
coredns)
  exec coredns -conf Corefile
  ;;
esac
