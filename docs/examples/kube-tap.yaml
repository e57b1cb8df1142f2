# A standalone tap in front of the database at db:5432. Set the image and that address.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tap
spec:
  # A second replica would count only some of the calls.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: stampede-tap}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stampede-tap}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tap
          image: registry.example.com/stampede:v1
          args: [tap, "0.0.0.0:6432=postgres://db:5432", --control, "0.0.0.0:9411"]
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: tap
spec:
  selector: {app.kubernetes.io/name: stampede-tap}
  ports:
    - {name: origin, port: 6432}
    - {name: control, port: 9411}
