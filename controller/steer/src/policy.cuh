// The twin of policy.rs.
#pragma once

#include "body.cuh"
#include "fusion.cuh"
#include "look_around.cuh"
#include "query.cuh"
#include "turn_round.cuh"

struct Detour {
    enum Kind : u32 { NONE, HEAD, CRAMPED, WAIT };

    Kind kind;
    float bearing_rad;

    bool has_bearing() const { return kind == HEAD || kind == CRAMPED; }
};

struct Situation {
    // The frame of the pose.
    Frame body;
    bool has_goal;
    Point goal;
    float within_m;
    u32 time_ms;
    Stall stall;
};

struct Policy {
    enum Recovery { NONE, BACK_OFF, TURN_AWAY, IGNORE_GOAL };

    float side = 1.0f;
    bool has_progress = false, has_stuck_at = false, is_recovering = false;
    Point progress = {}, stuck_at = {};
    u32 progress_ms = 0, retries = 0, stuck_ms = 0, looks = 0;
    LookAround look_around;
    Detour detour = {};
    // The place that it has got stuck on, until the escape takes it.
    Stall snag = {};
    TurnRound turn_round;

    void heed(Detour next) {
        detour = next;
        if (next.kind == Detour::NONE) turn_round = {};
    }

    Point goal(const Situation& situation) const {
        Point goal = situation.body.to_inner(situation.goal);
        return detour.has_bearing() ? Point::toward(detour.bearing_rad) * goal.norm() : goal;
    }

    float skew_rad() const { return -side * SKEW_RAD; }

    Outlook outlook(const Situation& situation) const {
        return {skew_rad(), situation.has_goal && !is_recovering, goal(situation)};
    }

    Twist steer(const Chassis& chassis, const Controls& controls, Fusion fusion, const Situation& situation) {
        if (fusion.answered == 0) return {};
        if (is_looking(chassis.view, situation)) return {0.0f, look_around.rate};
        if (detour.kind == Detour::WAIT) {
            has_progress = false;
            return {};
        }
        Twist top = chassis.base.top;
        Recovery stage = controls.backs_off ? recovery(chassis, situation) : NONE;
        float way = retries % 2 == 1 && controls.turning != Turning::DEVIATION ? -side : side;
        if (stage == BACK_OFF) return {-BACK_OFF_SPEED * top.v, way * BACK_OFF_SPEED * top.w};
        if (stage == TURN_AWAY) return {0.0f, way * TURN_AWAY_RATE * top.w};
        bool has_goal = situation.has_goal && stage == NONE, has_detour = detour.kind != Detour::NONE,
             is_moving;
        Point goal = this->goal(situation);
        float bearing = has_goal ? goal.bearing() : 0.0f;
        Twist turning;
        if (has_detour && turn_round.steer(chassis, situation.body, situation.time_ms, bearing,
                                           detour.kind == Detour::CRAMPED, turning, is_moving)) {
            if (is_moving) has_progress = false;
            return turning;
        }
        float turn = controls.turning == Turning::WHEELS ? fusion.turn / chassis.base.track_m : fusion.turn;
        if (fabsf(turn) > CHANGE_SIDE) side = copysignf(1.0f, turn);
        float speed = controls.speed_is_share ? top.v * fusion.speed : body::clamp(fusion.speed, top.v);
        if (controls.turning != Turning::DEVIATION) return {speed, body::clamp(turn, top.w)};
        bool is_close = has_goal && goal.norm() < CLOSE_IN * chassis.footprint.radius_m &&
                        situation.within_m < SMALL_GOAL * chassis.footprint.radius_m;
        float pull = has_detour ? fmaxf(fusion.pull, DETOUR_PULL) : fusion.pull;
        float slowing = has_detour ? DETOUR_SLOWING * fabsf(bearing) : 0.0f;
        float error = is_close ? bearing : turn + pull * bearing;
        float cruise = fminf(speed, has_goal ? goal.norm() / APPROACH_S : top.v);
        return {cruise * fmaxf(1.0f - fmaxf(fabsf(error), slowing) / TURN_ONLY_RAD, 0.0f),
                body::clamp(TURN_GAIN * error + chassis.weave.rate_at(situation.time_ms), top.w)};
    }

    bool is_looking(const View& view, const Situation& situation) {
        if (situation.stall.exists && looks < MAX_LOOKS)
            looks += look_around.begin(view, situation.body, situation.stall.place, situation.time_ms);
        if (!look_around.goes_on(view, situation.body, situation.time_ms)) return false;
        has_progress = false;
        return true;
    }

    Recovery recovery(const Chassis& chassis, const Situation& situation) {
        Point here = situation.body.origin;
        u32 time_ms = situation.time_ms;
        if (!has_progress || (here - progress).norm() > chassis.footprint.radius_m) {
            if (has_progress) looks = 0;
            has_progress = true;
            progress = here;
            progress_ms = time_ms;
        } else if (time_ms - progress_ms > chassis.timeout_ms) {
            bool again = has_stuck_at && (here - stuck_at).norm() < SAME_PLACE * chassis.footprint.radius_m;
            retries = again ? (retries + 1) % (MAX_RETRIES + 1) : 0;
            has_stuck_at = is_recovering = true;
            stuck_at = here;
            stuck_ms = time_ms;
            looks = 0;
            snag = {detour.has_bearing() && fabsf(detour.bearing_rad) < FACING_RAD,
                    situation.body.to_outer(Point::toward(detour.bearing_rad) * chassis.footprint.radius_m)};
            turn_round = {};
        }
        if (!is_recovering) return NONE;

        float spent_ms = time_ms - stuck_ms, backed_ms = BACK_OFF_TIME * chassis.timeout_ms;
        float turned_ms = backed_ms + retries * (1e3f * TURN_AWAY_RAD / TURN_AWAY_RATE) / chassis.base.top.w;
        if (spent_ms < turned_ms) {
            has_progress = false;
            return spent_ms < backed_ms ? BACK_OFF : TURN_AWAY;
        }
        is_recovering = spent_ms < turned_ms + retries * backed_ms;
        return is_recovering ? IGNORE_GOAL : NONE;
    }
};
