// The twin of sensing.rs.
#pragma once

#include "rollout.cuh"

inline Advice Rollout::advice(const RuleTable& rules) const {
    Advice advice;
    Point nearest = body.heading;
    float least_m = infinity();
    for (Disc disc : scene.likeliest(step)) {
        Point at = body.to_inner(disc.centre), velocity = lane::unrotated(disc.velocity, body.heading);
        Point closing = {twist.v - velocity.x, -velocity.y};
        float closest_s = at.dot(closing) / (closing.dot(closing) + TINY);
        Point led = at - closing * (fminf(closest_s, MAX_LEAD_S) * LEAD);
        float gap_m = led.norm() - disc.radius_m;
        if (gap_m < least_m && closest_s > 0.0f) {
            nearest = led;
            least_m = gap_m;
        }
    }
    float gap_m = least_m - scene.half_width_m;
    if (gap_m < rules.reach_m) rules.ask(advice, lane::bearing(nearest), gap_m);
    advice.turn_rad *= MOVER_SECTORS;

    const Point probes[] = {
        {SIDE_PROBE_AHEAD, SIDE_PROBE_ASIDE}, {SIDE_PROBE_AHEAD, -SIDE_PROBE_ASIDE}, {FRONT_PROBE, 0.0f}};
    for (Point inner : probes) {
        Point probe = body.to_outer(inner * scene.radius_m()), mark = scene.nearest(probe);
        Point at = body.to_inner(mark);
        if ((mark - probe).dot(mark - probe) < scene.reach_m() * scene.reach_m())
            rules.ask(advice, lane::bearing(at), scene.chassis.footprint.gap(at));
    }
    return advice;
}

inline float Rollout::speed_among_movers() const {
    float free_m = FAR_M, bend = twist.w * 0.5f / fmaxf(twist.v, 0.25f * base().top.v);
    for (Disc disc : scene.likeliest(step)) {
        Point at = body.to_inner(disc.centre);
        float radius_m = LEGS * disc.radius_m, aside_m = fabsf(at.y - bend * at.dot(at));
        if (at.x > 0.0f && aside_m < scene.half_width_m + radius_m) free_m = fminf(free_m, at.x - radius_m);
    }
    free_m = fmaxf(free_m - (scene.corners[0].x + scene.rounding_m + scene.margin_m), 0.0f);
    float braking = BRAKING_SHARE * base().acceleration.v, lost = braking * REACTION_S;
    return sqrtf(free_m * (2.0f * braking) + lost * lost) - lost;
}
