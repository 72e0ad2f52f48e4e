// The twin of cast.rs, of ranging.rs, and of the rays of grid.rs.
//
// Shapes that are within reach wait until there is one for each thread of the warp, and each thread
// finds the angular span of one. Teams of threads then take a shape each, and a ray a thread.
#pragma once

#include "shapes.cuh"

struct Hit {
    float distance_m, cos_incidence;
};

// `Hit::order`: what a ray met, as a distance whose low four bits are the surface's tenths.
struct Met {
    u32 bits;

    static Met of(float distance_m, u32 tenths) { return {(__float_as_uint(distance_m) & ~15u) | tenths}; }
    static Met nothing() { return of(infinity(), BRIGHT); }
    float distance_m() const { return __uint_as_float(bits & ~15u); }
    u32 tenths() const { return bits & 15; }
};

// In shared memory: a shape for each thread.
struct Waiting {
    float4 shapes[warp::LANES];
    u32 tenths[warp::LANES];
};

struct Fan {
    const Point* directions;
    u32 rays;
    float first_rad, step_rad, reach_m;
};

// The angle between `bearing_rad` and either edge of a shape is at most `spread_rad`.
struct Span {
    float bearing_rad, spread_rad;
};

// One cast, in shared memory. A ray that meets nothing keeps the fan's reach as its distance.
template <bool WITH_INCIDENCE>
struct Cast {
    // This many rays to spare on each side of a span absorb the rounding of the angles.
    static constexpr float SPARE = 0.25f;

    const Fan& fan;
    Vision vision;
    Waiting& waiting;
    // Room for each ray, in aligned groups of four.
    u32* rays;
    float* cosines;

    Met met(u32 bits) const { return bits < __float_as_uint(fan.reach_m) ? Met{bits} : Met::nothing(); }
    Met met_by(u32 ray) const { return ray < fan.rays ? met(rays[ray]) : Met::nothing(); }

    // Floats from 0 up sort as their bits do, and negative ones and NaN come after those.
    void note(u32 ray, Hit hit, u32 tenths) const {
        u32 bits = Met::of(hit.distance_m, tenths).bits, before = atomicMin(rays + ray, bits);
        if (WITH_INCIDENCE && bits < before) cosines[ray] = hit.cos_incidence;
    }

    // `TEAM` threads take each shape.
    template <u32 TEAM, class Measure, class Meet>
    void meet_waiting(u32 count, Measure span_of, Meet meet) const {
        warp::sync();
        Span span = span_of(waiting.shapes[min(warp::lane(), count - 1)]);
        float rays_a_rad = __fdividef(1.0f, fan.step_rad), spread = span.spread_rad * rays_a_rad + SPARE;
        warp::sync();
#pragma unroll 1
        for (int turns = -1; turns <= 1; turns++) {
            float middle = (span.bearing_rad + turns * TAU - fan.first_rad) * rays_a_rad + 1.0f;
            u32 first = whole(middle - spread),
                end = warp::lane() < count ? min(whole(middle + spread), fan.rays) : 0;
            for (u32 owners = warp::ballot(first < end); owners;) {
                u32 leader = __ffs(owners) - 1, owner = min(leader + warp::lane() / TEAM, warp::LANES - 1);
                owners &= ~0u << (warp::LANES / TEAM - 1) << 1 << leader;
                float4 shape = waiting.shapes[min(owner, count - 1)];
                u32 tenths = waiting.tenths[min(owner, count - 1)];
                u32 ray = warp::from(first, owner) + warp::lane() % TEAM, last = warp::from(end, owner);
                // A ray beyond the span does no harm, and leaving it out would take a branch.
#pragma unroll 1
                do {
                    u32 tried = min(ray, fan.rays - 1);
                    float2 direction = __ldg((const float2*)fan.directions + tried);
                    note(tried, meet(shape, Point{direction.x, direction.y}), tenths);
                } while (warp::any((ray += TEAM) < last));
                if (WITH_INCIDENCE) warp::sync();
            }
        }
        warp::sync();
    }

    // `fetch` writes a shape as the sensor sees it, and returns its tenths, or that it is out of sight.
    template <u32 TEAM, class Fetch, class Measure, class Meet>
    void meet_all(u32 shapes, Fetch fetch, Measure span_of, Meet meet) const {
        u32 count = 0;
#pragma unroll 1
        for (u32 first = 0; first < shapes || count > 0; first += warp::LANES) {
            float4 shape;
            u32 tenths = first + warp::lane() < shapes ? fetch(first + warp::lane(), shape) : Vision::UNSEEN;
            bool is_near = tenths != Vision::UNSEEN;
            u32 near = warp::ballot(is_near);
            if (first >= shapes || count + __popc(near) > warp::LANES) {
                meet_waiting<TEAM>(count, span_of, meet);
                count = 0;
            }
            if (is_near) {
                waiting.shapes[count + warp::below(near)] = shape;
                waiting.tenths[count + warp::below(near)] = tenths;
            }
            count += __popc(near);
        }
    }

    void meet_circles(const World& world, Frame sensor) const {
        u32 circles = world.circle_count();
        u32 legs = HAS_PEOPLE && vision.kind != SensorKind::BUMPERS ? 2 * world.crowd->count() : 0;
        auto fetch = [&](u32 index, float4& shape) {
            Circle circle = HAS_PEOPLE && index >= circles ? world.leg(index - circles) : world.circle(index);
            Point centre = sensor.to_inner(circle.centre);
            if (!circle.is_within(sensor.origin, 1.01f * fan.reach_m)) return Vision::UNSEEN;
            // One that holds the sensor becomes a point there, which every ray meets.
            bool holds = centre.norm() <= circle.radius_m;
            shape = holds ? float4{}
                          : float4{centre.x, centre.y, circle.radius_m, circle.radius_m * circle.radius_m};
            return vision.tenths(circle.tag);
        };
        auto span_of = [&](float4 shape) {
            Point centre = {shape.x, shape.y};
            if (shape.z == 0.0f) return Span{0.0f, PI};
            return Span{centre.bearing(), fminf(shape.z * rsqrtf(centre.dot(centre) - shape.w), 0.5f * PI)};
        };
        // A post spans few rays, so teams are small. But a ray's incidence needs its hits in turn.
        meet_all<WITH_INCIDENCE ? warp::LANES : 8>(
            circles + legs, fetch, span_of, [&](float4 shape, Point direction) {
                float miss = direction.cross({shape.x, shape.y}), depth_squared = shape.w - miss * miss;
                // The root of a negative number is slow. Its sign goes to the distance, with no branch.
                float depth = sqrtf(fabsf(depth_squared)),
                      distance_m = direction.dot({shape.x, shape.y}) - depth + 0.0f;
                return Hit{__uint_as_float(__float_as_uint(distance_m) |
                                           (__float_as_uint(depth_squared) & 0x80000000)),
                           shape.z > 0.0f ? depth / shape.z : 1.0f};
            });
    }

    void meet_sides(const World& world, Frame sensor) const {
        float reach_m = 1.01f * fan.reach_m;
        auto fetch = [&](u32 index, float4& shape) {
            Side side = world.side(index).inside(sensor);
            shape = {side.from.x, side.from.y, side.to.x, side.to.y};
            return side.distance_to({}) <= reach_m ? vision.tenths(world.side_tag(index)) : Vision::UNSEEN;
        };
        // Only the part within reach counts. It lies as far as `half` either way from the nearest point.
        auto span_of = [&](float4 shape) {
            Point from = {shape.x, shape.y}, along = Point{shape.z, shape.w} - from;
            float per_square = __fdividef(1.0f, along.dot(along)), nearest = -from.dot(along) * per_square;
            Point foot = from + along * nearest;
            float half = sqrtf(fmaxf(reach_m * reach_m - foot.dot(foot), 0.0f) * per_square);
            float start = (from + along * __saturatef(nearest - half)).bearing();
            float turn = (from + along * __saturatef(nearest + half)).bearing() - start;
            if (fabsf(turn) > PI) turn -= copysignf(TAU, turn);
            return Span{start + 0.5f * turn, 0.5f * fabsf(turn)};
        };
        meet_all<warp::LANES>(world.layout.sides.count, fetch, span_of, [&](float4 shape, Point direction) {
            Point from = {shape.x, shape.y}, to = {shape.z, shape.w}, along = to - from;
            float facing = direction.cross(along), distance_m = from.cross(along) / facing;
            return Hit{direction.cross(from) * direction.cross(to) <= 0.0f ? distance_m : -1.0f,
                       fabsf(facing) / along.norm()};
        });
    }

    void meet_cells(const World& world, Frame sensor) const {
        for (u32 ray = warp::lane(); ray < fan.rays; ray += warp::LANES) {
            Point from = sensor.origin, direction = fan.directions[ray].rotated(sensor.heading);
            auto exit = [&](int cell, float from, float direction) {
                return direction == 0.0f
                           ? infinity()
                           : ((cell + (direction > 0.0f)) * world.layout.cell_m - from) / direction;
            };
            int2 cell = world.cell_of(from);
            Point exits = {exit(cell.x, from.x, direction.x), exit(cell.y, from.y, direction.y)};
            float distance_m = 0.0f, reach_m = Met{rays[ray]}.distance_m();
            while (distance_m < reach_m && !world.is_solid(cell)) {
                bool is_up = exits.y < exits.x;
                distance_m = fmaxf(is_up ? exits.y : exits.x, 0.0f);
                int next = (is_up ? cell.y : cell.x) + ((is_up ? direction.y : direction.x) > 0.0f ? 1 : -1);
                float leaves = exit(next, is_up ? from.y : from.x, is_up ? direction.y : direction.x);
                cell = is_up ? int2{cell.x, next} : int2{next, cell.y};
                exits = is_up ? Point{exits.x, leaves} : Point{leaves, exits.y};
            }
            if (!(distance_m < reach_m)) continue;
            rays[ray] = Met::of(distance_m, vision.tenths(hash(cell.x >> 3, cell.y >> 3) << 4 | BRIGHT)).bits;
            if (WITH_INCIDENCE) cosines[ray] = 1.0f;
        }
        warp::sync();
    }

    void run(const World& world, Frame sensor) const {
        warp::sync();
#pragma unroll 1
        for (u32 ray = 4 * warp::lane(); ray < fan.rays; ray += 4 * warp::LANES) {
            *(float4*)(rays + ray) = {fan.reach_m, fan.reach_m, fan.reach_m, fan.reach_m};
        }
        warp::sync();
        meet_circles(world, sensor);
        meet_sides(world, sensor);
        if (world.has_grid()) meet_cells(world, world.localise(sensor));
    }

    // For a cone: the nearest of the rays for which `counts` holds.
    Met nearest(bool counts) const {
        u32 least = (counts ? met_by(warp::lane()) : Met::nothing()).bits;
        for (u32 apart = warp::LANES / 2; apart > 0; apart /= 2)
            least = min(least, warp::from(least, warp::lane() ^ apart));
        return {least};
    }

    Met first_echo() const {
        u32 ray = warp::lane();
        float own_m = met_by(ray).distance_m();
        bool is_corner = ray > 0 && ray + 1 < fan.rays && met_by(ray - 1).distance_m() > own_m &&
                         met_by(ray + 1).distance_m() > own_m;
        return nearest(own_m < infinity() && (is_corner || cosines[ray] >= MIN_COS_INCIDENCE));
    }
};
