# One command on a cluster of its own, which the operator removes when the command ends.
# After a failure, delete the DaskJob and apply it again: it carries on from the checkpoints on the volume.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: cherdask-fit
  namespace: cherdask
spec:
  job:
    spec:
      restartPolicy: Never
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
        - name: runner
          # Any cherdask command that computes. Paths are relative to the volume.
          args: [cherdask, fit, screen.zarr, --context, tissue, --out, fit, --cluster, $(DASK_SCHEDULER_ADDRESS)]
          resources:
            requests: {cpu: "1", memory: 8Gi}
            limits: {cpu: "1", memory: 8Gi}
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
  cluster:
    spec:
      worker:
        replicas: 4
        spec:
          automountServiceAccountToken: false
          securityContext: *user
          volumes: *volumes
          containers:
            - name: worker
              # Keep the threads and the memory limit in step with the resources.
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "4", --memory-limit, 8GiB, --no-dashboard]
              resources:
                requests: {cpu: "4", memory: 8Gi}
                limits: {cpu: "4", memory: 8Gi}
              image: *image
              workingDir: /data
              volumeMounts: *mounts
              env: *env
              securityContext: *confined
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
            dask.org/cluster-name: cherdask-fit  # must equal metadata.name
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm}
            - {name: http-dashboard, port: 8787, targetPort: http-dashboard}
