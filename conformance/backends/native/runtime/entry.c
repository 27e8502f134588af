/* Names the pipeline under test. ARGV and METADATA are the symbols of its two functions, as strings. */
int argv_function(void **values) __asm__(ARGV);
const void *metadata_function(void) __asm__(METADATA);

int (*const harness_calls)(void **) = argv_function;
const void *(*const harness_describes)(void) = metadata_function;
