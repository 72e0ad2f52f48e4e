// Advances each of many depth-first walks by a budget of nodes, as `exact/cpu.rs` does.
//
// A thread has one walk, and its stack is in local memory. Threads share nothing.

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

struct Tree {
    u32 order, root, limit, ceilings[MAX_ORDER];
};

struct Walk {
    u8 marks[MAX_ORDER], placed;
};

// A set of the distances below 128.
struct alignas(16) Bits {
    u64 low, high;

    Bits operator|(Bits other) const { return {low | other.low, high | other.high}; }
    Bits without(Bits other) const { return {low & ~other.low, high & ~other.high}; }
    bool is_empty() const { return (low | high) == 0; }

    // Each shift is by 1 to 127.
    Bits operator<<(u32 by) const {
        return by < 64 ? Bits{low << by, high << by | low >> (64 - by)} : Bits{0, low << (by - 64)};
    }
    Bits operator>>(u32 by) const {
        return by < 64 ? Bits{low >> by | high << (64 - by), high >> by} : Bits{high >> (by - 64), 0};
    }

    // Removes the smallest distance, and returns it.
    u32 pop() {
        u32 least = low ? __ffsll(low) - 1 : __ffsll(high) + 63;
        *this = low ? Bits{low & (low - 1), high} : Bits{0, high & (high - 1)};
        return least;
    }
};

// The distances from 1 to `most`, as far as there are bits.
Bits up_to(u32 most) {
    return most < 64 ? Bits{(2ull << most) - 2, 0} : Bits{~1ull, (2ull << (min(most, 127u) - 64)) - 1};
}

struct Node {
    Bits behind, used, barred, open;

    Node child(u32 gap, u32 room) const {
        Node next;
        next.behind = (behind | Bits{1, 0}) << gap;
        next.used = used | next.behind;
        next.barred = barred >> gap | next.used;
        next.open = up_to(room).without(next.barred);
        return next;
    }
};

extern "C" __global__ void advance(Tree tree, Walk* walks, u32 count, u32 budget) {
    // Threads are at different depths, and divergent reads of kernel parameters are slow.
    __shared__ u32 ceilings[MAX_ORDER];
    if (threadIdx.x == 0) {
#pragma unroll
        for (u32 mark = 0; mark < MAX_ORDER; mark++) ceilings[mark] = tree.ceilings[mark];
    }
    __syncthreads();
    auto room = [&](u32 placed, int last) -> u32 {
        if (placed == tree.order) return 0;
        int ceiling = ceilings[placed];
        if (2 * placed == tree.order) ceiling = min(ceiling, int(tree.limit) - last);
        return max(ceiling - last, 0);
    };

    u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= count || walks[index].placed == 0) return;
    Walk walk = walks[index];
    u32 placed = walk.placed;
    Node stack[MAX_ORDER], node = {{}, {}, {}, up_to(room(1, 0))};
    for (u32 mark = 1; mark < placed; mark++) {
        u32 gap = walk.marks[mark] - walk.marks[mark - 1];
        node.open = node.open.without(up_to(gap));
        stack[mark] = node;
        node = node.child(gap, room(mark + 1, walk.marks[mark]));
    }

    // An iteration backtracks at most one level, so that a warp does not wait for its longest backtrack.
    while (true) {
        if (node.open.is_empty()) {
            if (placed == tree.root) {
                walk.placed = 0;
                break;
            }
            node = stack[--placed];
        }
        if (node.open.is_empty()) continue;
        u32 gap = node.open.pop(), mark = walk.marks[placed - 1] + gap;
        walk.marks[placed] = mark;
        if (--budget == 0 || placed + 1 == tree.order) {
            walk.placed = placed + 1;
            break;
        }
        Node child = node.child(gap, room(placed + 1, mark));
        if (!child.open.is_empty()) {
            stack[placed++] = node;
            node = child;
        }
    }
    walks[index] = walk;
}
