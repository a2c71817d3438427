# A standing cluster for notebooks. Pods in this namespace reach it at tcp://cherdask-scheduler:8786.
# From outside:  kubectl -n cherdask port-forward service/cherdask-scheduler 8786 8787
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: cherdask
  namespace: cherdask
spec:
  worker:
    replicas: 4
    spec:
      automountServiceAccountToken: false
      securityContext: &user
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      volumes: &volumes
        - {name: data, persistentVolumeClaim: {claimName: cherdask-data}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: worker
          # Keep the threads and the memory limit in step with the resources.
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "4", --memory-limit, 8GiB, --no-dashboard]
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {cpu: "4", memory: 8Gi}
          image: &image cherdask:your-tag  # your build of deploy/Containerfile, where the cluster can pull it
          workingDir: /data
          volumeMounts: &mounts
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
          env: &env
            - {name: HOME, value: /tmp}  # for compiled kernels
            - {name: DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT, value: 300s}  # pods start in any order
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
  scheduler:
    spec:
      automountServiceAccountToken: false
      securityContext: *user
      volumes: *volumes
      containers:
        - name: scheduler
          args: [dask, scheduler]
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {cpu: "1", memory: 4Gi}
          image: *image
          workingDir: /data
          volumeMounts: *mounts
          env: *env
          securityContext: *confined
          ports:
            - {name: tcp-comm, containerPort: 8786}
            - {name: http-dashboard, containerPort: 8787}
          readinessProbe:
            httpGet: {port: http-dashboard, path: /health}
    service:
      type: ClusterIP  # never NodePort or LoadBalancer: the scheduler has no login
      selector:
        dask.org/cluster-name: cherdask  # must equal metadata.name
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, port: 8786, targetPort: tcp-comm}
        - {name: http-dashboard, port: 8787, targetPort: http-dashboard}
