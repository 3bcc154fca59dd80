#include "slicer/policy.h"

#include "base/sys.h"
#include "base/util.h"
#include "slicer/client.h"
#include "slicer/resources.h"
#include "slicer/tally.h"

#include <math.h>

static const int64_t SHORTEST_SLICE = 2 * MSEC, FIRST_SLICE = 5 * MSEC, LONGEST_SLICE = 2 * SEC;
static const int64_t PATIENCE = 10 * MSEC;

/* A run that is over before this has nothing to gain from slices. */
static const int64_t FIRST_TRIAL = 100 * MSEC;

/* What the master pays for its first write to a page after a fork, until a worker has measured it.
 */
static const int64_t FAULT_COST = 2 * USEC;

/* Slicing must beat a serial run by this much, over this many slices, to go on. A far worse
 * start ends it at once. */
static const double WINNING_RATIO = 0.95, HOPELESS_RATIO = 2;
enum { SLICES_TO_JUDGE = 3, PAGES_TO_MEASURE = 256, FEW_CPUS = 3, MANY_LESSONS = 2000 };

/* Slowdowns: before any is measured, and one beside which translation matters little. */
enum { GUESSED_SLOWDOWN = 4, HEAVY_TOOL = 6 };

/* The most of the run so far that one slice may take, when slicing is our own idea. */
static const double RISKED_SHARE = 0.04;

/* After a loss, the run must grow this many times longer before the next try. */
enum { BACKOFF = 40 };

/* The weight that the past keeps at each new slice. */
static const double MEMORY = 0.7;

static struct {
    unsigned cpus, cpus_now;
    uint64_t memory;
    int64_t memory_read_at;
    uint64_t chaos;
    unsigned trials;
    bool cold; /* the last slice spent much of its time translating */

    int64_t native;       /* the master's time so far */
    double boundary_cost; /* to the master: the fork, and the faults that follow */
    double fork_cost, page_cost;
    uint64_t pages; /* that the last slice wrote */

    /* Sums over recent slices. */
    unsigned judged;
    double master, serial, spent;
} state;

void policy_reset(void)
{
    state = (__typeof__(state)){.chaos = slicer_options.chaos, .page_cost = (double)FAULT_COST};
    state.cpus = state.cpus_now = resources_cpus();
}

unsigned policy_most_at_work(void)
{
    /* One more than the CPUs, since a slice that is done may still wait for its turn to merge. */
    return slicer_options.at_work_max ?: MIN(state.cpus + 1, SLICES_AT_WORK_MAX);
}

uint64_t policy_most_memory(void)
{
    if (!slicer_options.memory_max && sys_now() - state.memory_read_at > SEC) {
        state.memory = resources_free_memory() / 2;
        state.memory_read_at = sys_now();
    }
    return slicer_options.memory_max ?: state.memory;
}

uint64_t policy_chaos(uint64_t bound)
{
    return slicer_options.chaos ? random_next(&state.chaos) % bound : 0;
}

static double blend(double average, double sample)
{
    return average == 0 ? sample : MEMORY * average + (1 - MEMORY) * sample;
}

static double copying_time(void)
{
    return (double)state.pages * state.page_cost;
}

void policy_note_boundary(const struct slice_stats *stats)
{
    state.native += stats->master;
    state.fork_cost = blend(state.fork_cost, (double)stats->fork);
    state.pages = stats->pages;
    state.boundary_cost = blend(state.boundary_cost, (double)stats->fork + copying_time());
}

void policy_learn(const struct slice_stats *stats)
{
    /* A fork is paid for again by the worker, and both again when the processes end. */
    int64_t spent = stats->master + 4 * stats->fork + stats->count + stats->copy + stats->run +
                    stats->proof + stats->merge;
    int64_t serial = stats->outside_regions ? stats->count : stats->run - stats->translate;
    state.master = MEMORY * state.master + (double)(stats->master + stats->fork);
    state.serial = MEMORY * state.serial + (double)serial;
    state.spent = MEMORY * state.spent + (double)spent;
    state.judged++;
    state.cold = stats->blocks > MANY_LESSONS && 3 * stats->translate > stats->run &&
                 !slicer_options.no_sharing;
    if (stats->pages >= PAGES_TO_MEASURE && stats->copy)
        state.page_cost = blend(state.page_cost, (double)stats->copy / (double)stats->pages);
}

/* Of a worker, against the master. */
static double slowdown(void)
{
    return state.judged ? MAX(state.serial / state.master, 1) : GUESSED_SLOWDOWN;
}

/* Slices of length T cost cost/T of the run, and leave a tail of about slowdown * T. The sum is
 * least at the square root, taking the run to last twice as long as it has so far. */
int64_t policy_timeslice(void)
{
    if (slicer_options.chaos)
        return 20 * USEC << policy_chaos(9);
    /* The program is to run for that long. Copying could otherwise fill a whole slice. */
    if (slicer_options.timeslice)
        return slicer_options.timeslice + (int64_t)copying_time();
    if (state.boundary_cost == 0)
        return FIRST_SLICE;
    double expected = 2 * (double)state.native + (double)(tally.serial + FIRST_TRIAL) / slowdown();
    double best = sqrt(4 * expected * state.boundary_cost / slowdown());
    /* A slice may turn out a loss, against a run that could end at any time. */
    if (slicer_options.slicing == SLICING_IF_FASTER)
        best = MIN(best, RISKED_SHARE * (double)(sys_now() - tally.started_at) / slowdown());
    return MIN(MAX((int64_t)best, SHORTEST_SLICE), LONGEST_SLICE);
}

/* With few CPUs, slices that all translate the same new code only get in each other's way. The
 * worker and the supervisor keep two busy meanwhile. */
bool policy_should_learn_first(unsigned lessons)
{
    return state.cpus <= FEW_CPUS && !slicer_client.warm_up &&
           (state.cold || (lessons > MANY_LESSONS && slowdown() < HEAVY_TOOL));
}

int64_t policy_patience(void)
{
    return MAX(PATIENCE, (int64_t)(2 * state.fork_cost));
}

const char *policy_why_hopeless(void)
{
    return state.cpus < 2 ? "only one CPU is available" : NULL;
}

int64_t policy_next_trial(void)
{
    int64_t now = sys_now();
    return now + MAX(FIRST_TRIAL, (now - tally.started_at) * (state.trials ? 2 * BACKOFF : 1) / 2);
}

bool policy_begin_trial(void)
{
    unsigned idle = resources_idle_cpus();
    /* The supervisor, which has just woken us, may still be counted as running. */
    state.cpus_now = MIN(state.cpus, idle + 1);
    if (state.cpus_now < 2)
        return false;
    state.trials++;
    state.judged = 0;
    state.master = state.serial = state.spent = 0;
    return true;
}

bool policy_is_losing(void)
{
    double sliced = MAX(state.master, state.spent / state.cpus_now);
    double allowed = state.judged >= SLICES_TO_JUDGE ? WINNING_RATIO : HOPELESS_RATIO;
    return !slicer_options.no_work && sliced > allowed * state.serial;
}
