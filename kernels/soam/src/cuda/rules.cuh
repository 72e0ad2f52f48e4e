// The twin of `rules.rs`.
#pragma once

#include "repair.cuh"

struct Win {
    Place signal;
    u32 nearest[3];
    bool joins, closes, splits, ages, is_stable, refines;

    bool rewires() const { return joins || closes || splits; }
};

struct Rules {
    Shape shape;
    float coarsest, finest;

    // Fills in a win that has its signal and its nearest units.
    void plan(const Unit* units, Win& win) const {
        const Unit &winner = units[win.nearest[0]], &second = units[win.nearest[1]],
                   &third = units[win.nearest[2]];
        auto lacks_faces = [](const Unit& unit) {
            return unit.state == State::CONNECTED || unit.state == State::HALF_DISK;
        };
        bool is_far = distance_squared(win.signal, winner.place) > winner.threshold * winner.threshold;
        bool is_surrounded = true, has_disk = false;
        for (u32 end = 0; end < winner.degree; ++end) {
            State state = units[winner.neighbours[end]].state;
            is_surrounded &= is_regular(state), has_disk |= state == State::DISK;
        }
        win.is_stable = is_surrounded && suits(winner.state, shape);
        win.joins = !winner.is_joined_to(win.nearest[1]) &&
                    !(win.is_stable && is_across_an_edge(units, winner, second));
        win.closes = !shape.is_curve && lacks_faces(winner) && lacks_faces(second) && lacks_faces(third) &&
                     third.is_joined_to(win.nearest[0]) != third.is_joined_to(win.nearest[1]);
        win.splits = is_far && winner.firing < HABITUATED && winner.has_room() && second.has_room();
        win.ages = !is_regular(winner.state);
        win.refines = winner.state == State::SINGULAR || winner.state == State::CONNECTED ||
                      (winner.state == State::HALF_DISK && !shape.is_open && !has_disk);
        u32 left = 0, right = 0;
        if (is_surrounded && !win.rewires() && notch(units, winner, left, right))
            win.nearest[1] = left, win.nearest[2] = right, win.closes = true;
    }

    static void join(Unit* units, const Win& win) {
        auto join = [&](u32 a, u32 b) {
            if (!units[a].has_room() || !units[b].has_room() || units[a].is_joined_to(b)) return;
            units[a].attach(b);
            units[b].attach(a);
        };
        join(win.nearest[0], win.nearest[1]);
        if (!win.closes) return;
        join(win.nearest[0], win.nearest[2]);
        join(win.nearest[1], win.nearest[2]);
    }

    void split(Unit* units, const Win& win, u32 index) const {
        units[index] = {towards(units[win.nearest[0]].place, win.signal, 0.5f), 1, coarsest};
        for (u32 end = 0; end < 2; ++end) {
            Unit& unit = units[win.nearest[end]];
            unit.detach(win.nearest[1 - end]);
            unit.attach(index);
            units[index].attach(win.nearest[end]);
        }
    }

    // `win_of` gives a pointer to a unit's win, or null.
    template <class WinOf>
    void adapt(u32 index, Unit& unit, WinOf win_of) const {
        const Win* own = win_of(index);
        Place place = unit.place;
        float firing = unit.firing;
        if (own) {
            unit.idle = 0;
            if (own->refines) unit.threshold += REFINING * (finest - unit.threshold);
            if (unit.state == State::DISK) unit.threshold += RECOVERING * (coarsest - unit.threshold);
            firing += WINNER_HABITUATION * (MIN_FIRING - firing);
            place = towards(place, own->signal, (own->is_stable ? STABLE_PULL : WINNER_PULL) * firing);
        }
        u32 ends = unit.degree;
        unit.degree = 0;
        for (u32 end = 0; end < ends; ++end) {
            u32 neighbour = unit.neighbours[end], age = unit.ages[end];
            const Win* theirs = win_of(neighbour);
            if (theirs) {
                firing += NEIGHBOUR_HABITUATION * (MIN_FIRING - firing);
                if (!theirs->is_stable) place = towards(place, theirs->signal, NEIGHBOUR_PULL * firing);
            }
            if ((own && own->nearest[1] == neighbour) || (theirs && theirs->nearest[1] == index)) age = 0;
            age += (own && own->ages) + (theirs && theirs->ages);
            if (age <= MAX_EDGE_AGE) unit.attach(neighbour, age);
        }
        unit.place = place;
        unit.firing = firing;
    }
};
