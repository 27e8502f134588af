/* Halide's parallel loops and asynchronous tasks. Only one thread runs at a time, until it ends or must wait, so every
   run is the same and no lock is ever contended. */
#include "runtime.h"

#define MOST_THREADS 64

typedef struct {
    int count;
} semaphore;

typedef struct {
    semaphore *semaphore;
    int count;
} demand;

/* Laid out as generated code expects. */
typedef struct {
    int (*body)(void *context, int first, int count, uint8_t *closure, void *parent);
    uint8_t *closure;
    const char *name;
    const demand *demands;
    int demand_count, first, count, least_threads;
    _Bool is_serial;
} task;

typedef struct {
    void *context;
    int unfinished, status;
} group;

/* The first thread is the program's own. Any other is idle while it has no task. */
static struct {
    int has_turn;
    const task *task;
    group *group;
} threads[MOST_THREADS];
static int thread_count = 1, running, turns_without_progress;

static void pass_turn(void) {
    int self = running;
    do running = (running + 1) % thread_count;
    while (running && !threads[running].task);
    if (running == self) return;
    threads[self].has_turn = 0;
    set_and_wake(&threads[running].has_turn, 1);
    wait_while(&threads[self].has_turn, 0);
}

static void wait_for_others(void) {
    if (++turns_without_progress > thread_count) finish(DEADLOCK, "Every asynchronous task waits for another.");
    pass_turn();
}

static void run_task(const task *it, group *owner) {
    for (int i = 0; i < it->count && !owner->status; i++) {
        for (const demand *each = it->demands; each < it->demands + it->demand_count; each++) {
            while (each->semaphore->count < each->count) wait_for_others();
            each->semaphore->count -= each->count;
        }
        turns_without_progress = 0;
        owner->status = it->body(owner->context, it->first + i, 1, it->closure, owner);
    }
    owner->unfinished--;
    turns_without_progress = 0;
}

/* The number of the thread that is starting. Its starter waits until it has read this. */
static int newcomer;

void serve_tasks(void) {
    int self = newcomer;
    set_and_wake(&newcomer, 0);
    wait_while(&threads[self].has_turn, 0);
    for (;;) {
        run_task(threads[self].task, threads[self].group);
        threads[self].task = NULL;
        pass_turn();
    }
}

static int idle_thread(void) {
    for (int i = 1; i < thread_count; i++)
        if (!threads[i].task) return i;
    if (thread_count == MOST_THREADS) finish(UNAVAILABLE, "The code needs over %d threads.", MOST_THREADS);
    newcomer = thread_count;
    start_thread();
    wait_while(&newcomer, thread_count);
    return thread_count++;
}

/* The last task goes first. That is a consumer, so one that fails to wait for its producer reads poison. */
int halide_do_parallel_tasks(void *context, int count, const task *tasks, void *parent) {
    group all = {context, count, 0};
    for (int i = 0; i < count - 1; i++) {
        int helper = idle_thread();
        threads[helper].task = &tasks[i];
        threads[helper].group = &all;
    }
    if (count) run_task(&tasks[count - 1], &all);
    while (all.unfinished) wait_for_others();
    return all.status;
}

int halide_semaphore_init(semaphore *it, int count) { return it->count = count; }

int halide_semaphore_release(semaphore *it, int count) {
    turns_without_progress = 0;
    return it->count += count;
}

int halide_do_par_for(void *context, int (*body)(void *, int, uint8_t *), int first, int count, uint8_t *closure) {
    int status = 0;
    for (int i = 0; i < count && !status; i++) status = body(context, first + i, closure);
    return status;
}

void *halide_mutex_array_create(uint64_t size) { return halide_malloc(NULL, 1); }
void halide_mutex_array_destroy(void *context, void *locks) { halide_free(context, locks); }
int halide_mutex_array_lock(void *locks, int entry) { return 0; }
int halide_mutex_array_unlock(void *locks, int entry) { return 0; }
