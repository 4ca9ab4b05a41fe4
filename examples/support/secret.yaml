# The model behind the name `main`. For a real provider, fill in a copy, and keep the copy out of version control.
apiVersion: v1
kind: Secret
metadata:
  name: support-model
  labels:
    hone.dev/endpoint: "true"
stringData:
  baseUrl: http://127.0.0.1:8951/v1   # scripted_provider.py; or https://api.openai.com/v1, for example
  apiKey: no-key-is-needed
  model: scripted                     # or gpt-4.1-mini, for example
