// Loaded into every process of an audit, by LD_PRELOAD. It defines the few functions of libHalide that run a pipeline,
// and hands each call to recorder.cpp. It knows nothing of Halide's types and needs no C++ library, so it is harmless
// in a process that has no Halide.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define REALIZE_SIZES "_ZN6Halide8Pipeline7realizeEPNS_14JITUserContextESt6vectorIiSaIiEERKNS_6TargetE"
#define REALIZE_INTO "_ZN6Halide8Pipeline7realizeEPNS_14JITUserContextENS0_14RealizationArgERKNS_6TargetE"
#define COMPILE_TO_CALLABLE "_ZN6Halide8Pipeline19compile_to_callableERKSt6vectorINS_8ArgumentESaIS2_EERKNS_6TargetE"
#define CALL "_ZNK6Halide8Callable14call_argv_fastEmPKPKv"
#define FINALIZE "_ZN6Halide8Internal18JITFuncCallContext8finalizeEi"

// Any class that cannot be copied as plain bytes is returned through a hidden pointer, as Halide's are.
struct Returned {
    Returned(const Returned &);
};

static __thread int pauses, last_status;

extern "C" void refhalide_audit_pause(int step) { pauses += step; }
extern "C" int refhalide_audit_last_status() { return last_status; }

// A module of Python's loads libHalide privately, where RTLD_NEXT does not look.
static void *halides_own(const char *symbol) {
    if (void *found = dlsym(RTLD_NEXT, symbol)) return found;
    const char *path = nullptr;
    auto look = [](dl_phdr_info *library, size_t, void *path) -> int {
        *(const char **)path = strstr(library->dlpi_name, "libHalide") ? library->dlpi_name : nullptr;
        return *(const char **)path != nullptr;
    };
    dl_iterate_phdr(look, &path);
    return path ? dlsym(dlopen(path, RTLD_LAZY | RTLD_NOLOAD), symbol) : nullptr;
}

static void *recorder;

// The recorder is compiled against the headers of this very libHalide. building.py does that once, and links it here.
static void load_recorder() {
    const char *folder = getenv("REFHALIDE_AUDIT"), *python = getenv("REFHALIDE_AUDIT_PYTHON");
    Dl_info library;
    struct stat file;
    if (!folder || !python || !dladdr(halides_own(REALIZE_INTO), &library) || stat(library.dli_fname, &file)) return;
    char link[4096];
    snprintf(link, sizeof link, "%s/recorder-%llu.so", folder, (unsigned long long)file.st_ino);
    if (access(link, F_OK)) {
        const char *words[] = {python, "-P", "-m", "conformance.audit.building", library.dli_fname, link, nullptr};
        pid_t child;
        if (!posix_spawn(&child, python, nullptr, nullptr, (char **)words, environ)) waitpid(child, nullptr, 0);
    }
    recorder = dlopen(link, RTLD_NOW | RTLD_LOCAL);
}

static void *chosen(const char *symbol, const char *recording) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!pauses) pthread_once(&once, load_recorder);
    return !pauses && recorder ? dlsym(recorder, recording) : halides_own(symbol);
}

#define HAND_ON(function, symbol) ((decltype(&function))chosen(symbol, "record_" #function))

Returned realize_sizes(void *pipeline, void *context, void *sizes, void *target) __asm__(REALIZE_SIZES);
Returned realize_sizes(void *pipeline, void *context, void *sizes, void *target) {
    return HAND_ON(realize_sizes, REALIZE_SIZES)(pipeline, context, sizes, target);
}

void realize_into(void *pipeline, void *context, void *outputs, void *target) __asm__(REALIZE_INTO);
void realize_into(void *pipeline, void *context, void *outputs, void *target) {
    HAND_ON(realize_into, REALIZE_INTO)(pipeline, context, outputs, target);
}

Returned compile_to_callable(void *pipeline, void *arguments, void *target) __asm__(COMPILE_TO_CALLABLE);
Returned compile_to_callable(void *pipeline, void *arguments, void *target) {
    return HAND_ON(compile_to_callable, COMPILE_TO_CALLABLE)(pipeline, arguments, target);
}

int call(void *callable, size_t count, void *values) __asm__(CALL);
int call(void *callable, size_t count, void *values) { return HAND_ON(call, CALL)(callable, count, values); }

// With an error handler of the program's own, `realize` returns as if nothing had failed. Only this sees the status.
void finalize(void *context, int status) __asm__(FINALIZE);
void finalize(void *context, int status) {
    last_status = status;
    ((decltype(&finalize))halides_own(FINALIZE))(context, status);
}
