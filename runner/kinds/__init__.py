"""The kinds of document, each as one registered object."""
