# See docs/deployment.md. Add routers.yaml to serve clients from pods that hold no data.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - nodes.yaml
  - services.yaml
images:
  - name: quolist
    newName: registry.example.com/quolist
    newTag: latest
# These two files are yours to make, with "quolist keygen". Git ignores them.
secretGenerator:
  - name: quolist
    files: [password, peer-secret]
    options:
      disableNameSuffixHash: true
