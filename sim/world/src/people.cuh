// The twin of crowd.rs, walker.rs and stride.rs in people/. Each thread of a warp takes a walker at a time.
#pragma once

#include "realism.cuh"
#include "warp.cuh"

// A file defines PEOPLE for worlds that have any, so that the kernels of other worlds pay nothing.
#ifdef PEOPLE
constexpr bool HAS_PEOPLE = true;
#else
constexpr bool HAS_PEOPLE = false;
#endif

namespace people {

struct Stride {
    float from_s, until_s;
    Point place, velocity, facing;
    float phase, speed, radius_m;
    u32 id;

    bool holds_at(float time_s) const { return from_s <= time_s && time_s < until_s; }
    Point centre(float time_s) const { return place + velocity * (time_s - from_s); }

    float phase_at(float time_s) const {
        float cycles = phase + speed * (time_s - from_s) / GAIT_CYCLE_M;
        return cycles - floorf(cycles);
    }

    Stride then(float time_s, Point next) const {
        float norm = next.norm();
        Point turned = norm > TURNING_SPEED ? next * (1.0f / norm) : facing;
        return {time_s, until_s, centre(time_s), next, turned, phase_at(time_s), norm, radius_m, id};
    }

    float scale() const { return fminf(radius_m / BODY_RADIUS_M, 1.0f); }

    // `side` is 1 or -1.
    Point leg(float time_s, float side) const {
        float swing = fminf(speed / FULL_SWING_SPEED, 1.0f) * LEG_SWING_M;
        Point offset = {swing * Point::toward(TAU * phase_at(time_s)).y, LEG_ASIDE_M};
        return centre(time_s) + offset.rotated(facing) * (side * scale());
    }
};

struct Stop {
    Point place;
    float room_m, unused;
};

struct Walk {
    // The first word of its stops, and their number.
    u32 stops, count, first_stop;
    float speed, lane, pause_s, patience_s, notice_m;
    Stride first;
};

// Where the people of a world lie among the words of the atlas.
struct Layout {
    u32 strides, stride_count, walks, walk_count, are_heedless;
    float longest_s, from_s;
};

inline Point unit(Point vector) { return vector * (1.0f / fmaxf(vector.norm(), 1e-6f)); }

inline Point at_most(Point vector, float length) {
    return vector.norm() > length ? vector * (length / vector.norm()) : vector;
}

inline Point candidate(Point ahead, u32 index) {
    if (index == 0) return {};
    u32 turn = (index - 1) / 2;
    float size = (turn + 1) / 2, side = turn % 2 ? -1.0f : 1.0f;
    Point turned = ahead.rotated(Point::toward(side * size * (TURN_RAD + size * SPREAD_RAD)));
    return turned * (index % 2 ? 1.0f : 0.5f);
}

struct Neighbour {
    Point place, velocity;
    float radius_m;

    float urgency(Point own_place, Point facing, Point own_velocity) const {
        Point offset = place - own_place, closing = own_velocity - velocity;
        float squared = offset.dot(offset), reach_m = radius_m + BODY_RADIUS_M;
        if (offset.dot(facing) < 0.0f && squared > SENSED_BEHIND_M * SENSED_BEHIND_M) return 0.0f;
        float outside = squared - reach_m * reach_m, towards = offset.dot(closing);
        if (outside <= 0.0f) return fmaxf(1.0f + PARTING_GAIN * towards, 0.0f);
        float discriminant = towards * towards - closing.dot(closing) * outside;
        if (towards <= 0.0f || discriminant <= 0.0f) return 0.0f;
        return fmaxf((towards + sqrtf(discriminant)) / outside - 1.0f / HORIZON_S, 0.0f);
    }
};

struct Route {
    const Walk& walk;
    const Stop* stops;
};

struct Walker {
    Stride stride;
    Point chosen;
    u32 stop, is_returning;
    float pause_s, held_up_s;

    u32 onward(Route route, u32 count) const {
        return is_returning ? stop - min(stop, count) : min(route.walk.count - 1, stop + count);
    }
    u32 first_around() const { return stop - min(stop, STOPS_AROUND); }
    u32 end_around(Route route) const { return min(stop + STOPS_AROUND + 1, route.walk.count); }

    Point heading(Route route, Point place) const {
        Stop next = route.stops[onward(route, STOPS_AHEAD)];
        Point along = unit(next.place - route.stops[stop].place);
        return unit(next.place + Point{along.y, -along.x} * (route.walk.lane * next.room_m) - place);
    }

    Point confined(Route route, Point place) const {
        Point nearest = place;
        float excess_m = infinity();
#pragma unroll 1
        for (u32 index = first_around(); index + 1 < end_around(route); index++) {
            Stop from = route.stops[index], to = route.stops[index + 1];
            Point along = to.place - from.place;
            float share = (place - from.place).dot(along) / fmaxf(along.dot(along), MIN_POSITIVE);
            Point foot = from.place + along * __saturatef(share);
            float distance_m = (place - foot).norm(), room_m = fminf(from.room_m, to.room_m);
            if (distance_m <= room_m) return place;
            if (distance_m - room_m < excess_m) {
                nearest = foot + (place - foot) * (room_m / distance_m);
                excess_m = distance_m - room_m;
            }
        }
        return nearest;
    }

    Point follow_route(Route route, Point place, float since_s) {
        auto distance_m = [&](u32 index) { return (route.stops[index].place - place).norm(); };
#pragma unroll 1
        for (u32 index = first_around(), end = end_around(route); index < end; index++) {
            if (distance_m(index) < distance_m(stop)) stop = index;
        }
        pause_s = fmaxf(pause_s - since_s, 0.0f);
        bool is_held_up = pause_s == 0.0f && stride.velocity.dot(heading(route, place)) < HELD_UP_SPEED;
        held_up_s = fmaxf(held_up_s + (is_held_up ? since_s : -since_s), 0.0f);
        bool has_arrived = onward(route, 1) == stop;
        if (has_arrived || held_up_s > route.walk.patience_s) {
            pause_s = has_arrived ? route.walk.pause_s : 0.0f;
            is_returning = !is_returning;
            held_up_s = 0.0f;
        }
        return heading(route, place);
    }

    // `urgency` gives the greatest among its neighbours, for a velocity.
    template <class Urgency>
    void glance(Route route, Urgency urgency, float time_s, float since_s) {
        Point place = stride.centre(time_s), ahead = follow_route(route, place, since_s) * route.walk.speed;
        Point wanted = pause_s > 0.0f ? Point{} : ahead;
        auto danger = [&](Point velocity) {
            Point end = place + velocity * WALL_HORIZON_S;
            return COLLISION_COST * urgency(velocity) + WALL_COST * (end - confined(route, end)).norm();
        };
        chosen = wanted;
        float least = danger(wanted);
        if (!(least > 0.0f)) return;
        least += CHANGE_COST * (wanted - stride.velocity).norm();
#pragma unroll 1
        for (u32 index = 0; index < CANDIDATES; index++) {
            Point velocity = candidate(ahead, index);
            float effort = (velocity - wanted).norm() + CHANGE_COST * (velocity - stride.velocity).norm();
            float cost = effort < least ? effort + danger(velocity) : effort;
            if (cost < least) {
                chosen = velocity;
                least = cost;
            }
        }
    }

    // `footprint` is null unless the robot stands in the way.
    Point velocity(Route route, const Footprint* footprint, Frame body, float time_s, float span_s) const {
        Point place = stride.centre(time_s);
        Point next = stride.velocity + at_most(chosen - stride.velocity, MAX_ACCELERATION * span_s);
        Point end = place + next * span_s;
        next = at_most(next + (confined(route, end) - end) * (1.0f / span_s), route.walk.speed);
        if (!footprint) return next;
        float gap_m = footprint->gap(body.to_inner(place + next * span_s));
        bool is_blocked =
            gap_m < BODY_RADIUS_M + MIN_ROBOT_GAP_M && gap_m < footprint->gap(body.to_inner(place));
        return is_blocked ? Point{} : next;
    }
};

// A drive's walkers follow this in memory.
struct Crowd {
    double zero_s;
    float from_s;
    u32 has_begun, walker_count;
    // The strides of tracks that may hold during this span.
    u32 track_count;
    const Stride* tracks;
    Point seen, seen_velocity, last_place;
    u32 since_glance_ms;

    Walker& walker(u32 index) const { return ((Walker*)(this + 1))[index]; }
    u32 count() const { return walker_count + track_count; }
    const Stride& stride(u32 index) const {
        return index < walker_count ? walker(index).stride : tracks[index - walker_count];
    }
    float clock_s(double now_s) const { return from_s + (has_begun ? float(now_s - zero_s) : 0.0f); }

    void find_tracks(const u32* words, const Layout& layout, float first_s, float last_s) {
        const Stride* all = (const Stride*)(words + layout.strides);
        auto begun_by = [&](float time_s) {
            u32 low = 0;
            for (u32 high = layout.stride_count; low < high;) {
                u32 middle = (low + high) / 2;
                if (all[middle].from_s <= time_s)
                    low = middle + 1;
                else
                    high = middle;
            }
            return low;
        };
        u32 first = begun_by(first_s - layout.longest_s);
        tracks = all + first;
        track_count = begun_by(last_s) - first;
    }

    // The whole warp calls this, and likewise the next.
    void begin(const u32* words, const Layout& layout, Point start) {
        for (u32 index = warp::lane(); index < layout.walk_count; index += warp::LANES) {
            const Walk& walk = ((const Walk*)(words + layout.walks))[index];
            walker(index) = {walk.first, walk.first.velocity, walk.first_stop};
        }
        if (warp::lane() > 0) return;
        *this = {0.0, layout.from_s, 0, layout.walk_count, 0, nullptr, start, {}, start};
        find_tracks(words, layout, from_s, from_s);
    }

    void advance(const u32* words, const Layout& layout, const Footprint& footprint, Pose pose, u32 now_ms,
                 u32 span_ms) {
        const Crowd last = *this;
        float span_s = 1e-3f * span_ms, since_s = 1e-3f * last.since_glance_ms;
        float time_s = last.clock_s(1e-3 * now_ms);
        bool glances = last.since_glance_ms >= GLANCE_MS;
        warp::sync();
        if (warp::lane() == 0) {
            if (!has_begun) zero_s = 1e-3 * now_ms;
            has_begun = 1;
            find_tracks(words, layout, time_s, time_s + span_s + SPARE_S);
            if (glances) {
                seen = pose.position;
                seen_velocity = (pose.position - last.seen) * (1.0f / since_s);
            }
            since_glance_ms = (glances ? 0 : last.since_glance_ms) + span_ms;
            last_place = pose.position;
        }
        warp::sync();
        auto route = [&](u32 index) {
            const Walk& walk = ((const Walk*)(words + layout.walks))[index];
            return Route{walk, (const Stop*)(words + walk.stops)};
        };
        Neighbour robot = {last.seen + last.seen_velocity * since_s, last.seen_velocity,
                           footprint.radius_m + ROBOT_MARGIN_M};
        for (u32 index = warp::lane(); glances && index < walker_count; index += warp::LANES) {
            Point place = stride(index).centre(time_s), facing = stride(index).facing;
            bool notices = !layout.are_heedless && (robot.place - place).norm() < route(index).walk.notice_m;
            auto urgency = [&](Point velocity) {
                float most = notices ? robot.urgency(place, facing, velocity) : 0.0f;
#pragma unroll 1
                for (u32 other = 0; other < count(); other++) {
                    const Stride& it = stride(other);
                    if (other == index || !it.holds_at(time_s)) continue;
                    Neighbour neighbour = {it.centre(time_s), it.velocity, it.radius_m + PERSON_MARGIN_M};
                    most = fmaxf(most, neighbour.urgency(place, facing, velocity));
                }
                return most;
            };
            walker(index).glance(route(index), urgency, time_s, since_s);
        }
        warp::sync();
        bool is_in_the_way =
            !layout.are_heedless && (pose.position - last.last_place).norm() <= STILL_SPEED * span_s;
        for (u32 index = warp::lane(); index < walker_count; index += warp::LANES) {
            Walker& it = walker(index);
            const Footprint* obstacle = is_in_the_way ? &footprint : nullptr;
            it.stride =
                it.stride.then(time_s, it.velocity(route(index), obstacle, pose.frame(), time_s, span_s));
        }
    }

    // The first of the `steps` from `start_s` at whose end a footprint touched a body, or else `steps`.
    u32 first_touch(const Footprint& footprint, const Frame* bodies, u32 steps, double step_s,
                    double start_s) const {
        u32 first = steps;
#pragma unroll 1
        for (u32 index = warp::lane(); index < count(); index += warp::LANES) {
            const Stride it = stride(index);
#pragma unroll 1
            for (u32 step = 0; step < first; step++) {
                float time_s = clock_s(start_s + (step + 1) * step_s);
                Point centre = bodies[step].to_inner(it.centre(time_s));
                float reach_m = 1.01f * footprint.radius_m + it.radius_m;
                bool is_near = it.holds_at(time_s) && centre.dot(centre) <= reach_m * reach_m;
                if (is_near && footprint.gap(centre) <= it.radius_m) first = step;
            }
        }
        return warp::least(first);
    }
};

static_assert(sizeof(Crowd) == CROWD_BYTES && sizeof(Walker) == WALKER_BYTES && sizeof(Walk) == 80);

}  // namespace people
