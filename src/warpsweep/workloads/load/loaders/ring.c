// Moves pieces of files to a GPU through a ring of pinned slots.
//
// Reader threads fill the slots in order. The calling thread alone talks to CUDA, whose lock threads would otherwise
// queue for, and it sends neighbouring slots as one copy. This is not Python, whose own lock allows about 20,000
// pieces a second where the link needs 100,000.

#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum { COPIES = 3, NOT_READY = 600, YIELDS = 500 };

typedef struct { int64_t descriptor, offset, size, target, place_in_slot; } Piece;

// ring.py has the same fields.
typedef struct {
    const Piece *pieces;
    int64_t count;
    char *memory;
    int64_t slots, slot_size, readers;
    // Reads are widened to multiples of `block`. A piece is sent once `lag` later ones have been begun.
    int64_t block, lag;
    int (*copy)(uint64_t target, const void *source, size_t size, void *stream);
    int (*record)(void *event, void *stream);
    int (*query)(void *event);
    void *stream, *events[COPIES];
    // The first failure: errno, or ENODATA where a file has become shorter; or CUDA's code.
    _Atomic int read_error, cuda_error;
} Job;

typedef struct {
    Job *job;
    // For each slot, the number of the piece in it, plus 1.
    _Atomic int64_t *filled;
    // Apart, since different threads write them.
    _Alignas(128) _Atomic int64_t taken;
    _Alignas(128) _Atomic int64_t arrived;
} Ring;

static int has_failed(const Job *job) { return job->read_error || job->cuda_error; }

// A wait for the link takes microseconds, and one for the disk much longer.
static void wait_a_little(int tries) { tries < YIELDS ? sched_yield() : usleep(50); }

static char *place_of(const Job *job, int64_t number) {
    return job->memory + number % job->slots * job->slot_size + job->pieces[number].place_in_slot;
}

static int read_piece(const Piece *piece, char *place, int64_t block) {
    int64_t before = piece->offset % block, needed = before + piece->size, asked = (needed + block - 1) / block * block;
    for (int64_t done = 0; done < needed;) {
        ssize_t more = pread(piece->descriptor, place - before + done, asked - done, piece->offset - before + done);
        if (more > 0) done += more;
        else if (more == 0) return ENODATA;
        else if (errno != EINTR) return errno;
    }
    return 0;
}

static void *read_pieces(void *argument) {
    Ring *ring = argument;
    Job *job = ring->job;
    for (int64_t number; !has_failed(job) && (number = ring->taken++) < job->count;) {
        for (int tries = 0; number - ring->arrived >= job->slots; tries++) {
            if (has_failed(job)) return NULL;
            wait_a_little(tries);
        }
        int error = read_piece(&job->pieces[number], place_of(job, number), job->block);
        if (error) job->read_error = error;
        else ring->filled[number % job->slots] = number + 1;
    }
    return NULL;
}

// The end of the filled pieces from `first` on that make one copy. It leaves most of the ring to the readers.
static int64_t end_of_copy(const Ring *ring, int64_t first) {
    const Job *job = ring->job;
    int64_t end = first, taken = ring->taken, due = taken < job->count ? taken - job->lag : job->count;
    for (; end < due && ring->filled[end % job->slots] == end + 1; end++) {
        if (end == first) continue;
        const Piece *last = &job->pieces[end - 1];
        if (end - first >= job->slots / (COPIES + 1) || last->target + last->size != job->pieces[end].target ||
            place_of(job, end - 1) + last->size != place_of(job, end))
            break;
    }
    return end;
}

static void send_pieces(Ring *ring) {
    Job *job = ring->job;
    int64_t ends[COPIES], sent = 0, started = 0, finished = 0;
    for (int tries = 0; ring->arrived < job->count && !has_failed(job);) {
        int64_t end = started - finished < COPIES ? end_of_copy(ring, sent) : sent;
        int code = NOT_READY;
        if (end > sent) {
            const Piece *first = &job->pieces[sent], *last = &job->pieces[end - 1];
            code = job->copy(first->target, place_of(job, sent), last->target + last->size - first->target, job->stream);
            if (!code) code = job->record(job->events[started % COPIES], job->stream);
            sent = ends[started++ % COPIES] = end;
        } else if (finished < started && !(code = job->query(job->events[finished % COPIES]))) {
            ring->arrived = ends[finished++ % COPIES];
        }
        if (code == NOT_READY) wait_a_little(tries++);
        else if (code) job->cuda_error = code;
        else tries = 0;
    }
}

void move_pieces(Job *job) {
    Ring ring = {.job = job, .filled = calloc(job->slots, sizeof *ring.filled)};
    pthread_t readers[job->readers];
    int64_t started = 0;
    int error = ring.filled ? 0 : ENOMEM;
    while (!error && started < job->readers && !(error = pthread_create(&readers[started], NULL, read_pieces, &ring)))
        started++;
    if (error) job->read_error = error;
    send_pieces(&ring);
    while (started--) pthread_join(readers[started], NULL);
    free(ring.filled);
}
