// The twin of `state.rs`.
#pragma once

#include "net.cuh"

struct Shape {
    u32 is_curve, is_open, may_branch;
};

inline bool is_regular(State state) { return state == State::HALF_DISK || state == State::DISK; }

inline bool suits(State state, Shape shape) {
    return state == State::DISK || (state == State::HALF_DISK && shape.is_open);
}

inline bool is_one_piece(const u32* link, u32 count) {
    u32 reached = 1;
    for (u32 left = 0; reached != left;) {
        u32 next = __ffs(reached & ~left) - 1;
        reached |= link[next];
        left |= 1 << next;
    }
    return __popc(reached) == count;
}

inline State state_of_link(const u32* link, u32 count) {
    u32 strays = 0, ends = 0, middles = 0, forks = 0;
    for (u32 at = 0; at < count; ++at) {
        u32 degree = __popc(link[at]);
        strays += degree == 0, ends += degree == 1, middles += degree == 2, forks += degree >= 3;
    }
    if (forks || (strays && !ends && middles)) return State::SINGULAR;
    if (strays || ends >= 3 || count == 0) return State::CONNECTED;
    if (!is_one_piece(link, count) || (!ends && middles == 3)) return State::SINGULAR;
    return ends ? State::HALF_DISK : State::DISK;
}

// A bit for each of `unit`'s neighbours that `neighbour` is joined to.
inline u32 link_of(const Unit& unit, const Unit& neighbour) {
    u32 joined = 0;
    for (u32 end = 0; end < unit.degree; ++end)
        joined |= u32(neighbour.is_joined_to(unit.neighbours[end])) << end;
    return joined;
}

inline State state_of(const Unit& unit, const Unit* units, Shape shape) {
    bool is_settled = unit.firing < HABITUATED;
    u32 link[MAX_NEIGHBOURS];
    for (u32 a = 0; a < unit.degree; ++a) {
        const Unit& neighbour = units[unit.neighbours[a]];
        link[a] = link_of(unit, neighbour);
        is_settled &= neighbour.firing < HABITUATED;
    }
    if (!is_settled) return State::UNSETTLED;
    if (!shape.is_curve) return state_of_link(link, unit.degree);
    switch (unit.degree) {
        case 0: return State::CONNECTED;
        case 1: return State::HALF_DISK;
        case 2: return State::DISK;
        default: return shape.may_branch ? State::DISK : State::SINGULAR;
    }
}
