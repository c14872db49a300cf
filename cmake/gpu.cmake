# Adds the GPU providers to hearth_objects.
option(HEARTH_GPU "Build the GPU providers whose tools are installed" ON)
