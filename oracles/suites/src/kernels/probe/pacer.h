// Runs a graph's threads in step, by hiding its tensors. A thread that touches one is held until all the
// others are held or idle. That counts the threads that really work, and it puts them in the middle of their
// rows at the same moment, so that a race shows on any number of cores.
#pragma once

#include "arena.h"
#include "teams.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <utility>

namespace pinproof {

class pacer {
public:
    pacer(const std::vector<region> & regions, team & paced) : paced(paced) {
        current = this;
        for (const region & memory : regions) {
            gates.push_back({memory});
        }
        struct sigaction action = {};
        action.sa_sigaction = on_fault;
        action.sa_flags = SA_SIGINFO;
        sigaction(SIGSEGV, &action, &previous);
        for (const gate & each : gates) {
            mprotect(each.memory.start, each.memory.room, PROT_NONE);
        }
    }

    ~pacer() {
        std::for_each(gates.begin(), gates.end(), open);
        sigaction(SIGSEGV, &previous, nullptr);
    }

    // The most threads that wanted one tensor.
    int workers() const {
        return std::max_element(gates.begin(), gates.end(), [](auto & a, auto & b) { return a.arrivals < b.arrivals; })
            ->arrivals;
    }

private:
    struct gate {
        region memory;
        int arrivals = 0;
        bool is_open = false;
    };

    // A thread that spins while it waits never looks idle.
    static constexpr int most_looks = 48;

    static void open(gate & each) {
        if (!std::exchange(each.is_open, true)) {
            mprotect(each.memory.start, each.memory.room, PROT_READ | PROT_WRITE);
        }
    }

    static void on_fault(int, siginfo_t * info, void *) {
        const int saved = errno;
        const uint8_t * address = static_cast<const uint8_t *>(info->si_addr);
        const auto found = std::find_if(current->gates.begin(), current->gates.end(), [&](const gate & each) {
            return address >= each.memory.start && address < each.memory.start + each.memory.room;
        });
        if (found == current->gates.end()) {
            // The subject's own fault, which now happens again.
            sigaction(SIGSEGV, &current->previous, nullptr);
        } else {
            current->hold(*found);
        }
        errno = saved;
    }

    // The first thread to arrive lets all go again.
    void hold(gate & reached) {
        std::unique_lock<std::mutex> locked(lock);
        if (reached.is_open) {
            return;
        }
        reached.arrivals++;
        const int own_round = round;
        const bool is_first = held++ == 0;
        locked.unlock();
        if (!is_first) {
            while (round == own_round) {
                syscall(SYS_futex, &round, FUTEX_WAIT_PRIVATE, own_round, nullptr);
            }
            return;
        }
        wait_for_the_others();
        locked.lock();
        std::for_each(gates.begin(), gates.end(), [](gate & each) { each.arrivals > 0 ? open(each) : void(); });
        held = 0;
        round++;
        locked.unlock();
        syscall(SYS_futex, &round, FUTEX_WAKE_PRIVATE, INT32_MAX);
    }

    void wait_for_the_others() const {
        // Twice, because a thread may wake another and fall asleep while they are being looked at.
        for (int idle = 0, looks = 0; idle < 2 && looks < most_looks; looks++) {
            sched_yield();
            if (held == paced.threads) {
                return;
            }
            idle = paced.is_another_running() ? 0 : idle + 1;
        }
    }

    static inline pacer * current;
    team & paced;
    std::vector<gate> gates;
    struct sigaction previous;
    std::mutex lock;
    std::atomic<int> held{0}, round{0};
};

}  // namespace pinproof
