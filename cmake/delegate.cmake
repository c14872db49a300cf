# Adds the ort:NAME providers to hearth_objects.
option(HEARTH_DELEGATE "Build the providers that hand models to ONNX Runtime" ON)
