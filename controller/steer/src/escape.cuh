// The twin of escape.rs. Every thread of a warp holds the same `Escape`. The map is worked on in shared
// memory, and so is a search, on the ticks that have one.
#pragma once

#include "escape_search.cuh"
#include "policy.cuh"

namespace escape {

// All of an escape but its arrays. One thread may ask for its detour.
struct State {
    bool has_goal = false, has_lead = false, must_wait = false, is_cramped = false, is_searching = false;
    Point goal = {}, lead = {};
    u32 busy_ticks = 0;
    bool has_touched = false;
    u32 touched_ms = 0;
    Placing placing = {};
    u32 coarsenings = 0, parity = 0;
    float nearest_m = 0.0f;
    u32 nearest_ms = 0, scrolls = 0, snagged = 0;
    SearchState search = {};
    u32 search_ms = 0, found = NO_CELL, length = 0, passed = 0;

    Detour detour(Frame body) const {
        if (!has_lead) return {};
        int steps = __float2int_rz(body.to_inner(lead).bearing() * (1.0f / DETOUR_STEP_RAD));
        return {must_wait    ? Detour::WAIT
                : is_cramped ? Detour::CRAMPED
                             : Detour::HEAD,
                steps * DETOUR_STEP_RAD};
    }

    bool needs_time() const { return busy_ticks >= MAX_BUSY_TICKS; }
};

// Its arrays, between ticks.
struct Store {
    Cells marks;
    SearchRoom search;
    Point snags[SNAGS], route[ROUTE];
};

// Its scratch in shared memory.
struct Room {
    Cells marks;
    SearchRoom search;
    float depths[SECTORS];
    u32 ring[ROUTE];
};

// Copies the first `bytes` of something that is aligned to 16, and a little more.
inline void copy(void* to, const void* from, u32 bytes) {
    warp::sync();
    for (u32 at = warp::lane(); 16 * at < bytes; at += warp::LANES)
        ((uint4*)to)[at] = ((const uint4*)from)[at];
    warp::sync();
}

struct Escape {
    const Chassis& chassis;
    State state;
    Store& store;
    Room& room;

    EscapeMap map() { return {state.placing, room.marks}; }
    Search search() { return {state.search, room.search}; }
    u32 search_bytes() const { return sizeof(SearchRoom::steps) + 4 * state.search.queued; }

    // It is only for a robot and controls that take detours. Thread `i` gives sector `i`, and whether that
    // moves. Returns whether it has taken the `snag`.
    bool update(Stall snag, Sector sector, bool is_moving, const Situation& situation, bool is_busy) {
        if (!situation.has_goal) return false;
        feel(sector, situation.time_ms);
        if (is_busy && !state.needs_time()) {
            state.busy_ticks++;
            return false;
        }
        state.busy_ticks = 0;
        copy(&room.marks, &store.marks, sizeof(Cells));
        aim(situation.body.origin, situation.goal, situation.time_ms);
        bool has_scrolled = follow(situation.body.origin, situation.time_ms);
        if (snag.exists) {
            if (warp::lane() == 0) store.snags[state.snagged % SNAGS] = snag.place;
            state.snagged++;
        }
        observe(situation.body, sector, is_moving);
        state.has_lead = plan(situation, has_scrolled);
        copy(&store.marks, &room.marks, sizeof(Cells));
        return true;
    }

    void feel(Sector sector, u32 time_ms) {
        if (chassis.mapping.pause_ms > 0 && warp::any(sector.range.metres() < TOUCH_M)) {
            state.has_touched = true;
            state.touched_ms = time_ms;
            state.has_lead = false;
        }
        if (time_ms - state.touched_ms >= chassis.mapping.pause_ms) state.has_touched = false;
    }

    void aim(Point place, Point goal, u32 time_ms) {
        if (!state.has_goal) map().reset(chassis.mapping.cell_m, (place + goal) * 0.5f);
        if (!state.has_goal || (goal - state.goal).norm() > NEW_GOAL_CELLS * chassis.mapping.cell_m) {
            forget_route(time_ms);
            state.nearest_m = infinity();
        }
        state.has_goal = true;
        state.goal = goal;
        float distance_m = (goal - place).norm();
        if (distance_m < state.nearest_m - chassis.footprint.radius_m) {
            state.nearest_m = distance_m;
            state.nearest_ms = time_ms;
            state.scrolls = 0;
        }
    }

    void forget_route(u32 time_ms) {
        state.is_searching = false;
        state.found = NO_CELL;
        state.length = state.passed = 0;
        state.search_ms = time_ms - SEARCH_EVERY_MS;
    }

    bool follow(Point place, u32 time_ms) {
        if ((state.is_searching && cell_at(map().spot(place)) != NO_CELL) || !map().follow(place))
            return false;
        state.is_searching = false;
        state.found = NO_CELL;
        if (++state.scrolls >= MAX_SCROLLS) {
            state.coarsenings = (state.coarsenings + 1) % (MAX_COARSENINGS + 1);
            state.scrolls = 0;
            map().reset(state.coarsenings == 0 ? chassis.mapping.cell_m : COARSENING * state.placing.cell_m,
                        place);
            forget_route(time_ms);
        }
        return true;
    }

    void observe(Frame body, Sector sector, bool is_moving) {
        state.parity ^= 1;
        map().observe(chassis.footprint, body, sector, is_moving, chassis.mapping.reach_m, state.parity,
                      room.depths);
        mark_snags(true);
        map().set(warp::lane() == 0 ? map().spot(body.origin) : Point{}, false);
    }

    // Returns whether there is a lead.
    bool plan(const Situation& situation, bool has_scrolled) {
        u32 time_ms = situation.time_ms, spell_ms = chassis.mapping.spell_ms;
        Point here = map().spot(situation.body.origin), target = map().spot(situation.goal);
        if (state.has_touched || (spell_ms > 0 && (time_ms - state.nearest_ms) / spell_ms % 2 == 0)) {
            forget_route(time_ms);
            return false;
        }
        state.is_cramped = map().toll_at(here) > 0;
        if (map().is_open(here, target, 1.0f, 0)) {
            forget_route(time_ms);
            state.lead = situation.goal;
            state.must_wait = false;
            return state.has_lead && fabsf(situation.body.to_inner(situation.goal).bearing()) >= END_RAD;
        }
        if (state.is_searching) copy(&room.search, &store.search, search_bytes());
        bool has_traced = state.found != NO_CELL;
        if (has_traced) trace();
        bool is_blocked = follow_route(situation.body.origin);
        bool is_due = is_blocked || time_ms - state.search_ms >= SEARCH_EVERY_MS;
        if (is_due && !(state.is_searching || has_traced || has_scrolled)) {
            if (cell_at(here) == NO_CELL) return false;
            search().begin(cell_at(here), here, target, situation.within_m / state.placing.cell_m);
            state.is_searching = true;
            state.search_ms = time_ms;
        }
        if (state.is_searching) {
            advance();
            copy(&store.search, &room.search, search_bytes());
        }
        state.must_wait = is_blocked && state.is_searching && time_ms - state.search_ms > QUICK_SEARCH_MS;
        return choose_lead(here);
    }

    void mark_snags(bool is_marked) {
        if (state.snagged == 0) return;
        bool has_one = warp::lane() < min(state.snagged, SNAGS);
        map().set(has_one ? map().spot(store.snags[warp::lane()]) : Point{}, is_marked);
    }

    void advance() {
        if (search().advance(map(), state.found) != Progress::FAILED) return;
        if (state.snagged == 0) map().erase();
        mark_snags(false);
        state.snagged = state.length = 0;
        state.is_searching = false;
    }

    void trace() {
        u32 count = 0;
#pragma unroll 1
        for (u32 cell = state.found; cell != NO_CELL; cell = search().before(cell), count++) {
            if (warp::lane() == 0) room.ring[count % ROUTE] = cell;
        }
        state.is_searching = false;
        state.found = NO_CELL;
        state.length = min(count, ROUTE);
        state.passed = 0;
        warp::sync();
        for (u32 index = warp::lane(); index < state.length; index += warp::LANES)
            store.route[index] = map().place(middle(room.ring[(count - 1 - index) % ROUTE]));
        warp::sync();
    }

    bool follow_route(Point place) {
        float least = infinity();
#pragma unroll 1
        for (u32 first = 0; first < state.length; first += warp::LANES) {
            float own = infinity();
            if (first + warp::lane() < state.length) {
                Point offset = store.route[first + warp::lane()] - place;
                own = offset.dot(offset);
            }
            float nearest = warp::least(own);
            u32 lanes = warp::ballot(own == nearest);
            if (nearest < least) {
                least = nearest;
                state.passed = first + warp::pop(lanes);
            }
        }
        u32 index = state.passed + 1 + warp::lane();
        return warp::any(warp::lane() < MAX_LEAD && index < state.length &&
                         map().toll_at(map().spot(store.route[index])) >= BLOCKED);
    }

    // Rust's `place_to_head_for`. Returns whether there is one.
    bool choose_lead(Point here) {
        if (state.length <= state.passed + 1) return false;
        u32 last = state.length - 1, lead = min(last, state.passed + MIN_LEAD);
#pragma unroll 1
        while (lead < min(last, state.passed + MAX_LEAD) &&
               map().is_open(here, map().spot(store.route[lead + 1]), OWN_CELLS, NEAR))
            lead++;
        state.lead = store.route[lead];
        return true;
    }
};

}  // namespace escape
