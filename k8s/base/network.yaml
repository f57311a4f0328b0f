# Nothing comes into the namespace but KubeRay's operator and the server's clients. torch's port
# has no token, so this is all that guards it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: rumorray
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kuberay}
      ports:
        - port: 8265
        - port: 8000
    - from:
        - namespaceSelector:
            matchLabels: {rumorray-client: "true"}
      ports:
        - port: 8000
