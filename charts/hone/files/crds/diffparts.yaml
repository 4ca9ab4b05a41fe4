# Generated from operator/hone/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: diffparts.hone.dev
spec:
  group: hone.dev
  names:
    categories:
    - hone
    kind: DiffPart
    plural: diffparts
    singular: diffpart
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.proposal
      name: Proposal
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A piece of a diff that its Proposal cannot show whole. Made by the operator.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is asked for.
            properties:
              proposal:
                description: The digest of the Proposal whose diff it is part of.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              text:
                description: The text, with secrets masked and control characters escaped. It may begin and end within a line.
                maxLength: 196608
                type: string
            required:
            - proposal
            - text
            type: object
            x-kubernetes-validations:
            - message: a DiffPart's spec cannot change
              rule: self == oldSelf
        required:
        - spec
        type: object
    served: true
    storage: true
