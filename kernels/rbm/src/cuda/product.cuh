// One block's tile of a matrix product in f32, whose sides are read in place.
//
// A block has TEAMS teams of DOWN × ACROSS threads, and a thread has EACH_DOWN × EACH_ACROSS sums. Both sides
// pass through shared memory in stages, several of which are in flight at once. Each team takes DEPTH terms
// of a stage, and the teams' sums are added at the end, in a fixed order. So a small product still fills the
// device. The prelude has these numbers, from `tiling.rs`.
#pragma once

constexpr unsigned TEAM = DOWN * ACROSS, THREADS = TEAMS * TEAM, TERMS = TEAMS * DEPTH;
constexpr unsigned TILE_ROWS = DOWN * EACH_DOWN, TILE_COLUMNS = ACROSS * EACH_ACROSS;

extern __shared__ float4 shared_vectors[];
inline float* shared() { return reinterpret_cast<float*>(shared_vectors); }

// Starts an asynchronous copy of `COUNT` values to shared memory, or of zeros if they are out of range.
template <unsigned COUNT>
void start_copy(float* to, const float* from, bool is_there) {
#if __CUDA_ARCH__ >= 800
    unsigned address = __cvta_generic_to_shared(to), bytes = is_there ? 4 * COUNT : 0;
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(from), "n"(4 * COUNT),
                 "r"(bytes));
#else
    for (unsigned index = 0; index < COUNT; ++index) to[index] = is_there ? from[index] : 0;
#endif
}

inline void end_stage() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;");
#endif
}

// Waits for every thread's copies, except those of the last stages.
template <unsigned LAST>
void await_stages() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(LAST) : "memory");
#endif
    __syncthreads();
}

// What is contiguous in memory: an item's terms, or a term's items.
enum Along { ALONG_TERMS, ALONG_ITEMS };

// One side's part of a stage, laid out as it is in memory. Its items are rows or columns of the tile.
// If GRAIN is a multiple of four, then four values that are aligned by index are so in memory.
template <unsigned SEATS, unsigned EACH, Along ALONG, unsigned GRAIN>
struct Side {
    static constexpr bool BY_ITEM = ALONG == ALONG_TERMS;
    static constexpr unsigned ITEMS = SEATS * EACH, COUNT = GRAIN % 4 == 0 ? 4 : 1;
    static constexpr unsigned LINES = BY_ITEM ? ITEMS : TERMS, LENGTH = BY_ITEM ? TERMS : ITEMS;
    // An odd number of vectors keeps neighbouring items in different banks.
    static constexpr unsigned STRIDE = BY_ITEM ? TERMS | 4 : ITEMS, SIZE = LINES * STRIDE;

    // Which item a thread's sum is for. Neighbouring threads read neighbouring vectors.
    static unsigned item(unsigned seat, unsigned each) {
        return BY_ITEM ? each * SEATS + seat : (each / 4 * SEATS + seat) * 4 + each % 4;
    }

    // A thread keeps its position in a line, so half of each address is computed only once.
    template <class Locate>
    static void fill(float* stage, uint2 items, uint2 terms, Locate locate) {
        constexpr unsigned WIDE = LENGTH / COUNT < THREADS ? LENGTH / COUNT : THREADS, TALL = THREADS / WIDE;
        if (THREADS % WIDE && threadIdx.x >= WIDE * TALL) return;
        unsigned own_line = threadIdx.x / WIDE, own_place = threadIdx.x % WIDE * COUNT;
        float* own = stage + (own_line * STRIDE + own_place);
#pragma unroll
        for (unsigned left = 0; left < LENGTH; left += WIDE * COUNT) {
#pragma unroll
            for (unsigned top = 0; top < LINES; top += TALL) {
                unsigned line = top + own_line, place = left + own_place;
                if (top + TALL > LINES && line >= LINES) continue;
                if (left + WIDE * COUNT > LENGTH && place >= LENGTH) continue;
                unsigned item = items.x + (BY_ITEM ? line : place), term = terms.x + (BY_ITEM ? place : line);
                start_copy<COUNT>(own + (top * STRIDE + left), locate(item, term),
                                  item < items.y && term < terms.y);
            }
        }
    }

    // The offset of an item's term in a stage. It is linear, so its constant part goes in the instruction.
    static unsigned at(unsigned item, unsigned term) {
        return BY_ITEM ? item * STRIDE + term : term * STRIDE + item;
    }

    // A thread's values for four terms from `first` on. `own` is its first item's first term.
    static void read(const float* own, unsigned first, float (&values)[EACH][4]) {
#pragma unroll
        for (unsigned index = 0; index < EACH; ++index) {
            unsigned four = index / 4 * 4, term = index % 4;
            unsigned offset = BY_ITEM ? at(item(0, index), first) : at(item(0, four), first + term);
            float4 vector = *reinterpret_cast<const float4*>(own + offset);
            float parts[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
            for (unsigned part = 0; part < 4; ++part)
                (BY_ITEM ? values[index][part] : values[four + part][term]) = parts[part];
        }
    }
};

template <Along ALONG, unsigned GRAIN>
using Left = Side<DOWN, EACH_DOWN, ALONG, GRAIN>;
template <Along ALONG, unsigned GRAIN>
using Right = Side<ACROSS, EACH_ACROSS, ALONG, GRAIN>;

// The tile that this block has of a product. Each range is its first index, and the product's end.
struct Tile {
    uint2 rows, columns;

    Tile(unsigned row_count, unsigned column_count) {
        unsigned across = (column_count + TILE_COLUMNS - 1) / TILE_COLUMNS;
        rows = {blockIdx.x / across * TILE_ROWS, row_count};
        columns = {blockIdx.x % across * TILE_COLUMNS, column_count};
    }

    // Leaves each team's sums over `terms` in shared memory. `left` and `right` locate an item's term.
    template <class L, class R, class LocateLeft, class LocateRight>
    void multiply(uint2 terms, LocateLeft left, LocateRight right) const {
        // Two threads share each read of the right side, and every other thread each of the left. A warp's
        // read of vectors then takes two shared-memory transactions, not four.
        unsigned team = threadIdx.x / TEAM, member = threadIdx.x % TEAM;
        unsigned across = member / 2 % ACROSS, down = member / (2 * ACROSS) * 2 + member % 2;

        auto stage = [](unsigned index) { return shared() + index % STAGES * (L::SIZE + R::SIZE); };
        unsigned stages = (terms.y - terms.x + TERMS - 1) / TERMS;
        auto start = [&](unsigned index) {
            if (index < stages) {
                L::fill(stage(index), rows, {terms.x + index * TERMS, terms.y}, left);
                R::fill(stage(index) + L::SIZE, columns, {terms.x + index * TERMS, terms.y}, right);
            }
            end_stage();
        };

        float sums[EACH_DOWN][EACH_ACROSS] = {};
#pragma unroll
        for (unsigned index = 0; index < STAGES - 1; ++index) start(index);
#pragma unroll 1
        for (unsigned index = 0; index < stages; ++index) {
            await_stages<STAGES - 2>();
            start(index + STAGES - 1);
#pragma unroll
            for (unsigned four = 0; four < DEPTH; four += 4) {
                float lefts[EACH_DOWN][4], rights[EACH_ACROSS][4];
                L::read(stage(index) + L::at(L::item(down, 0), team * DEPTH), four, lefts);
                R::read(stage(index) + L::SIZE + R::at(R::item(across, 0), team * DEPTH), four, rights);
#pragma unroll
                for (unsigned each = 0; each < 4 * EACH_DOWN * EACH_ACROSS; ++each) {
                    unsigned x = each % EACH_ACROSS, y = each / EACH_ACROSS % EACH_DOWN,
                             term = each / (EACH_ACROSS * EACH_DOWN);
                    sums[y][x] = fmaf(lefts[y][term], rights[x][term], sums[y][x]);
                }
            }
        }

        await_stages<0>();
        float* own = shared() + ((team * TILE_ROWS + L::item(down, 0)) * TILE_COLUMNS + R::item(across, 0));
#pragma unroll
        for (unsigned each = 0; each < EACH_DOWN * EACH_ACROSS; ++each) {
            unsigned x = each % EACH_ACROSS, y = each / EACH_ACROSS;
            own[L::item(0, y) * TILE_COLUMNS + R::item(0, x)] = sums[y][x];
        }
        __syncthreads();
    }

    // Calls `finish` with each row, column and sum, and what `fetch` returned for them. Several fetches are
    // issued before the first finish, whose stores they would otherwise have to wait for.
    template <class Fetch, class Finish>
    void for_each(Fetch fetch, Finish finish) const {
        constexpr unsigned SUMS = TILE_ROWS * TILE_COLUMNS, EACH = (SUMS + THREADS - 1) / THREADS;
        constexpr unsigned AHEAD = EACH < 8 ? EACH : 8;
#pragma unroll 1
        for (unsigned first = threadIdx.x; first < SUMS; first += AHEAD * THREADS) {
            auto visit = [&](auto act) {
#pragma unroll
                for (unsigned turn = 0; turn < AHEAD; ++turn) {
                    unsigned at = first + turn * THREADS;
                    unsigned row = rows.x + at / TILE_COLUMNS, column = columns.x + at % TILE_COLUMNS;
                    if (at < SUMS && row < rows.y && column < columns.y) act(turn, at, row, column);
                }
            };
            decltype(fetch(0, 0)) fetched[AHEAD];
            visit([&](unsigned turn, unsigned, unsigned row, unsigned column) {
                fetched[turn] = fetch(row, column);
            });
            visit([&](unsigned turn, unsigned at, unsigned row, unsigned column) {
                float sum = shared()[at];
#pragma unroll
                for (unsigned team = 1; team < TEAMS; ++team) sum += (shared() + at)[team * SUMS];
                finish(row, column, sum, fetched[turn]);
            });
        }
    }
};
