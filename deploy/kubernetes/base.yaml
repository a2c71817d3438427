# What cluster.yaml and job.yaml need. Apply it first.
apiVersion: v1
kind: Namespace
metadata:
  name: cherdask
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Inputs, checkpoints and results. Every pod mounts it at /data.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: cherdask-data
  namespace: cherdask
spec:
  accessModes: [ReadWriteMany]
  # storageClassName: a class that offers ReadWriteMany, if the default one does not
  resources:
    requests:
      storage: 20Gi
---
# Whoever reaches a Dask port can run code there, and the operator offers no TLS. This policy is what keeps
# others out, so the cluster's network plugin must enforce policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-dask
  namespace: cherdask
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    # The scheduler, workers and runner, and any notebook pod in this namespace that you give this label.
    - from:
        - podSelector:
            matchExpressions:
              - {key: dask.org/cluster-name, operator: Exists}
    # The operator, when it retires workers. Change the namespace if it is installed elsewhere.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator
          podSelector:
            matchLabels:
              app.kubernetes.io/name: dask-kubernetes-operator
      ports:
        - {port: 8786}
        - {port: 8787}
