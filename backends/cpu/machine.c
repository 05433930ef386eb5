/* What this process may use of the machine. */
#include "cpu/cpu.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

kernel_table kernels;
machine_facts machine;

static void choose_kernels(void) {
    struct {
        const char *name;
        void (*fill)(kernel_table *); /* NULL if they were not built, or this machine cannot run them. */
    } sets[] = {{"baseline", fill_kernels_baseline}, {"avx2", NULL}, {"avx512", NULL}};
#if ISA_COUNT > 1
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) sets[1].fill = fill_kernels_avx2;
#endif
#if ISA_COUNT > 2
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        sets[2].fill = fill_kernels_avx512;
#endif
    const char *most = getenv("MAT_CPU_ISA");
    int chosen = COUNT_OF(sets) - 1;
    while (chosen >= 0 && most && *most && strcmp(most, sets[chosen].name) != 0) chosen--;
    if (chosen < 0) return;
    while (!sets[chosen].fill) chosen--;
    sets[chosen].fill(&kernels);
    machine.isa = sets[chosen].name;
    machine.wide = chosen > 0;
}

/* The first two numbers in a file, or 0 for each that is missing. */
static void read_numbers(int64_t numbers[2], const char *folder, const char *name) {
    char path[PATH_MAX + 32], line[64] = "", *end;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file)) line[0] = '\0';
    if (file) fclose(file);
    numbers[0] = strtoll(line, &end, 10);
    numbers[1] = strtoll(end, NULL, 10);
}

/* The tightest quota, in CPUs, of a control group and those above it, in either version's files. */
static int64_t group_quota(const char *mount, const char *group) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%.*s", mount, (int)strcspn(group, "\n"), group);
    int64_t cpus = MOST_THREADS;
    for (; strlen(folder) >= strlen(mount); *strrchr(folder, '/') = '\0') {
        int64_t limit[2], period[2];
        read_numbers(limit, folder, "cpu.max");
        if (limit[0] <= 0) {
            read_numbers(limit, folder, "cpu.cfs_quota_us");
            read_numbers(period, folder, "cpu.cfs_period_us");
            limit[1] = period[0];
        }
        if (limit[0] > 0 && limit[1] > 0) cpus = smaller(cpus, divide_up(limit[0], limit[1]));
    }
    return cpus;
}

static int64_t quota(void) {
    int64_t cpus = MOST_THREADS;
    char line[PATH_MAX / 2];
    FILE *groups = fopen("/proc/self/cgroup", "re");
    while (groups && fgets(line, sizeof line, groups)) {
        const char *group = strrchr(line, ':');
        if (!strncmp(line, "0::", 3)) cpus = smaller(cpus, group_quota("/sys/fs/cgroup", line + 3));
        if (strstr(line, ":cpu,") || strstr(line, ":cpu:"))
            cpus = smaller(cpus, group_quota("/sys/fs/cgroup/cpu", group + 1));
    }
    if (groups) fclose(groups);
    return cpus;
}

static int64_t count_threads(void) {
    const char *asked = getenv("MAT_NUM_THREADS");
    int64_t threads = asked ? strtoll(asked, NULL, 10) : 0;
    if (threads > 0) return smaller(threads, MOST_THREADS);
    cpu_set_t allowed;
    threads = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
    return larger(1, smaller(threads, quota()));
}

static void discover(void) {
    choose_kernels();
    machine.threads = (int32_t)count_threads();
    machine.memory_bytes = larger(0, sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
    /* A server's last cache is shared with strangers, so its stated size says little. */
    machine.stream_above = larger(8 << 20, (int64_t)machine.threads << 20);
}

void machine_discover(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, discover);
}
