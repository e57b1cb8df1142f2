# All that `stampede kube` needs, in the namespace where it runs its Jobs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stampede
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, delete]}
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [create, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
