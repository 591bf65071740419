apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mastermind
resources:
  - mastermind.yaml
  - redis.yaml
images:
  - name: mastermind
    newName: registry.example.com/mastermind # where you pushed your build
    newTag: 0.1.0
configMapGenerator: # a change to the file restarts the bot
  - name: mastermind
    files:
      - config.toml
