# The tests need only libllama. Its command-line helpers would double the time that llama.cpp takes to compile.
set(LLAMA_BUILD_COMMON OFF)
