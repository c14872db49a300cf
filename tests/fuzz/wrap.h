/* For the functions that CMakeLists.txt has the linker wrap. */
#ifndef TESTS_FUZZ_WRAP_H
#define TESTS_FUZZ_WRAP_H

/* Starts the definition of what the other files get when they call the function. */
#define WRAP(result, name, parameters)                      \
    result real_##name parameters __asm__("__real_" #name); \
    result wrap_##name parameters __asm__("__wrap_" #name); \
    result wrap_##name parameters

#define REAL(name) real_##name

#endif
