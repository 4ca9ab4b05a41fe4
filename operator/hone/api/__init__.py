"""The resources. crds/ is generated from these models."""
