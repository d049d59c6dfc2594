// A thread of its own leads the graphs of each thread count. OpenMP then keeps each team between cases,
// where a single leader would have it end and start 22 threads in every one.
#pragma once

#include "probe.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <future>
#include <map>
#include <thread>

namespace pinproof {

class team {
public:
    static team & of(int threads) {
        static std::map<int, team> & teams = *new std::map<int, team>;
        return teams.try_emplace(threads, threads).first->second;
    }

    explicit team(int threads) : threads(threads), label("(team " + std::to_string(threads) + ") ") {
        static const cpu_set_t everywhere = stay_on_this_core();
        sem_init(&has_task, 0, 0);
        sem_init(&is_done, 0, 0);
        if (threads > 1) {
            std::thread([this] { lead(everywhere); }).detach();
        }
    }

    template <typename Work>
    void run(Work work) {
        if (threads == 1) {
            return work();
        }
        task = std::packaged_task<void()>(work);
        std::future<void> outcome = task.get_future();
        sem_post(&has_task);
        // Nothing but another of them can wake a kernel's threads, so there is no need to wait out a limit.
        for (int asleep = 0; !has_finished_within(look_nanos);) {
            asleep = has_started && !is_another_running() ? asleep + 1 : 0;
            if (asleep == looks_for_deadlock) {
                end_case("deadlock");
            }
        }
        outcome.get();
    }

    // Allocates nothing, so that a signal handler may call it.
    bool is_another_running() {
        const int tasks = open("/proc/self/task", O_RDONLY | O_DIRECTORY);
        alignas(dirent64) char entries[32768];
        const long size = syscall(SYS_getdents64, tasks, entries, sizeof entries), own = syscall(SYS_gettid);
        // What cannot be seen is taken to be running.
        bool is_running = size <= 0;
        for (long at = 0; at < size && !is_running; at += reinterpret_cast<dirent64 *>(entries + at)->d_reclen) {
            const long id = std::atol(reinterpret_cast<dirent64 *>(entries + at)->d_name);
            std::atomic<long> & stranger = strangers[size_t(id) % std::size(strangers)];
            if (id != 0 && id != own && id != stranger) {
                char text[64] = {};
                std::snprintf(text, sizeof text, "%ld/stat", id);
                const int file = openat(tasks, text, O_RDONLY);
                const char * name = read(file, text, sizeof text - 1) > 0 ? std::strstr(text, label.c_str()) : nullptr;
                close(file);
                is_running = name && name[label.size()] != 'S';
                stranger = name ? 0 : id;
            }
        }
        close(tasks);
        return is_running;
    }

    const int threads;

private:
    // Waking a thread on another core costs more than most cases do, and every core has a probe of its own.
    // So only the smallest team runs on several cores at once.
    static constexpr int most_roaming_threads = 2;
    static constexpr long look_nanos = 5'000'000;
    static constexpr int looks_for_deadlock = 5;

    static cpu_set_t stay_on_this_core() {
        cpu_set_t allowed, here;
        sched_getaffinity(0, sizeof allowed, &allowed);
        CPU_ZERO(&here);
        CPU_SET(sched_getcpu(), &here);
        sched_setaffinity(0, sizeof here, &here);
        return allowed;
    }

    [[noreturn]] void lead(const cpu_set_t & everywhere) {
        // Threads inherit their name, which is how the team is told from the others.
        prctl(PR_SET_NAME, label.substr(1, label.size() - 3).c_str());
        has_started = true;
        if (threads <= most_roaming_threads) {
            sched_setaffinity(0, sizeof everywhere, &everywhere);
        }
        while (true) {
            if (sem_wait(&has_task) == 0) {
                task();
                sem_post(&is_done);
            }
        }
    }

    bool has_finished_within(long nanos) {
        timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until = {until.tv_sec + (until.tv_nsec + nanos) / 1'000'000'000, (until.tv_nsec + nanos) % 1'000'000'000};
        return sem_clockwait(&is_done, CLOCK_MONOTONIC, &until) == 0;
    }

    // The team's name as /proc shows it, before a thread's state.
    const std::string label;
    std::atomic<bool> has_started{false};
    // Threads of other teams, which need no second look.
    std::atomic<long> strangers[256] = {};
    std::packaged_task<void()> task;
    sem_t has_task, is_done;
};

}  // namespace pinproof
