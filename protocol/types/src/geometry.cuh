// The twin of math.rs, geometry.rs, footprint.rs and sensing.rs, operation for operation.
#pragma once

typedef unsigned int u32;
typedef unsigned long long u64;

constexpr float PI = 3.14159265358979f;
constexpr float TAU = 2.0f * PI;
constexpr float SQRT_2 = 1.41421356237310f;
constexpr float MIN_POSITIVE = 1.17549435e-38f;

inline float infinity() { return __uint_as_float(0x7f800000); }

// Rust's cast, which rounds towards 0 and saturates.
inline u32 whole(float x) { return __float2uint_rz(x); }

inline float wrap_angle(float angle) { return fabsf(angle) <= PI ? angle : remainderf(angle, TAU); }

struct Point {
    float x, y;

    static Point toward(float bearing) {
        float angle = wrap_angle(bearing);
        int quarters = __float2int_rz(angle * 0.636619772367581f + 2.5f) - 2;
        float x = (angle - quarters * (0.5f * PI)) + quarters * 4.371139e-8f, square = x * x;
        auto series = [&](float a, float b, float c, float d) {
            return (((a * square + b) * square + c) * square + d) * square;
        };
        float sin = x + x * series(1.0f / 362880.0f, -1.0f / 5040.0f, 1.0f / 120.0f, -1.0f / 6.0f);
        float cos = 1.0f + series(1.0f / 40320.0f, -1.0f / 720.0f, 1.0f / 24.0f, -0.5f);
        Point half = quarters & 1 ? Point{-sin, cos} : Point{cos, sin};
        return quarters & 2 ? Point{-half.x, -half.y} : half;
    }

    Point operator+(Point other) const { return {x + other.x, y + other.y}; }
    Point operator-(Point other) const { return {x - other.x, y - other.y}; }
    Point operator*(float scale) const { return {x * scale, y * scale}; }
    float dot(Point other) const { return x * other.x + y * other.y; }
    float cross(Point other) const { return x * other.y - y * other.x; }
    float norm() const { return sqrtf(dot(*this)); }
    Point rotated(Point turn) const { return {x * turn.x - y * turn.y, x * turn.y + y * turn.x}; }

    float bearing() const {
        float near = fminf(fabsf(x), fabsf(y)), far = fmaxf(fabsf(x), fabsf(y));
        bool is_wide = near > (SQRT_2 - 1.0f) * far;
        float rise = is_wide ? near - far : near, run = is_wide ? near + far : far;
        float slope = run == 0.0f ? 0.0f : rise / run, square = slope * slope;
        float series = (((-1.0f / 15.0f) * square + 1.0f / 13.0f) * square - 1.0f / 11.0f) * square;
        series = (((series + 1.0f / 9.0f) * square - 1.0f / 7.0f) * square + 0.2f) * square;
        series = (series - 1.0f / 3.0f) * square;
        return unfolded(slope + slope * series + (is_wide ? 0.25f * PI : 0.0f));
    }

    // The bearing, given that of this point's mirror image in the first octant.
    float unfolded(float octant) const {
        float quadrant = fabsf(y) > fabsf(x) ? 0.5f * PI - octant : octant;
        return copysignf(x < 0.0f ? PI - quadrant : quadrant, y);
    }
};

struct alignas(16) Frame {
    Point origin, heading;

    static Frame identity() { return {{0.0f, 0.0f}, {1.0f, 0.0f}}; }
    Point to_outer(Point inner) const { return origin + inner.rotated(heading); }
    Point to_inner(Point outer) const { return {heading.dot(outer - origin), heading.cross(outer - origin)}; }
    Frame then(Frame inner) const { return {to_outer(inner.origin), inner.heading.rotated(heading)}; }
};

struct Pose {
    Point position;
    float yaw;

    Frame frame() const { return {position, Point::toward(yaw)}; }
    Pose then(Pose inner) const { return {frame().to_outer(inner.position), wrap_angle(yaw + inner.yaw)}; }
};

struct Twist {
    float v, w;

    bool operator!=(Twist other) const { return v != other.v || w != other.w; }

    Pose arc(float seconds) const {
        float half_turn = 0.5f * w * seconds;
        Point along = Point::toward(half_turn);
        float shrink = fabsf(half_turn) < 1e-4f ? 1.0f : along.y / half_turn;
        return {along * (v * seconds * shrink), 2.0f * half_turn};
    }
};

struct Footprint {
    static constexpr u32 DISC = 0, RECTANGLE = 1, MAX_CORNERS = 12;

    // Any other is the number of a polygon's corners.
    u32 shape;
    // The turning radius.
    float radius_m;
    // A rectangle's middle lies this far ahead of the axle, and its corners this far from that.
    float middle_m;
    Point half;
    Point corners[MAX_CORNERS];

    struct Separation {
        float gap;
        Point normal;
    };

    bool is_disc() const { return shape == DISC; }
    u32 corner_count() const { return shape == RECTANGLE ? 4 : shape; }

    Separation separation(Point point) const {
        Point from = corners[shape - 1], nearest_away = {}, nearest_side = {};
        bool is_inside = true;
        float least = infinity();
#pragma unroll 1
        for (u32 corner = 0; corner < shape; corner++) {
            Point side = corners[corner] - from, offset = point - from;
            Point away = offset - side * __saturatef(offset.dot(side) / side.dot(side));
            if (away.dot(away) < least) {
                least = away.dot(away);
                nearest_away = away;
                nearest_side = side;
            }
            from = corners[corner];
            is_inside &= side.cross(offset) >= 0.0f;
        }
        float distance = sqrtf(least);
        if (!is_inside && distance != 0.0f) return {distance, nearest_away * (1.0f / distance)};
        return {-distance, Point{nearest_side.y, -nearest_side.x} * (1.0f / nearest_side.norm())};
    }

    float gap(Point point) const {
        if (is_disc()) return point.norm() - radius_m;
        if (shape != RECTANGLE) return separation(point).gap;
        float along = fabsf(point.x - middle_m) - half.x, across = fabsf(point.y) - half.y;
        return along > 0.0f && across > 0.0f ? Point{along, across}.norm() : fmaxf(along, across);
    }

    Point normal(Point point) const {
        if (shape > RECTANGLE) return separation(point).normal;
        Point away = point;
        if (shape == RECTANGLE) {
            float x = point.x - middle_m;
            away = {fabsf(x) - half.x, fabsf(point.y) - half.y};
            if (!(away.x > 0.0f && away.y > 0.0f))
                away = away.x > away.y ? Point{1.0f, 0.0f} : Point{0.0f, 1.0f};
            away = {copysignf(away.x, x), copysignf(away.y, point.y)};
        }
        return away * (1.0f / (away.norm() + MIN_POSITIVE));
    }

    // Widens a box to hold the outline of a robot at `body`, and `margin_m` more.
    void widen(Frame body, float margin_m, Point& low, Point& high) const {
        auto hold = [&](Point least, Point most) {
            low = {fminf(low.x, least.x - margin_m), fminf(low.y, least.y - margin_m)};
            high = {fmaxf(high.x, most.x + margin_m), fmaxf(high.y, most.y + margin_m)};
        };
        if (shape > RECTANGLE) {
#pragma unroll 1
            for (u32 corner = 0; corner < shape; corner++)
                hold(body.to_outer(corners[corner]), body.to_outer(corners[corner]));
            return;
        }
        float cos = fabsf(body.heading.x), sin = fabsf(body.heading.y);
        Point middle = body.origin + body.heading * middle_m;
        Point reach = is_disc() ? Point{radius_m, radius_m}
                                : Point{half.x * cos + half.y * sin, half.x * sin + half.y * cos};
        hold(middle - reach, middle + reach);
    }
};

// A distance, or one of four special values. They sort as: too close, near, far, clear, no return, unknown.
struct Range {
    u32 bits;

    static constexpr u32 TOO_CLOSE = 0, CLEAR = 0x7f7ffffe, NO_RETURN = CLEAR + 1, UNKNOWN = 0x7f800000;
    static Range of(float metres) { return {metres > 0.0f ? __float_as_uint(metres) : TOO_CLOSE}; }
    float metres() const { return __uint_as_float(bits); }
};

enum class SensorKind : u32 { LIDAR, SONARS, TOF, BUMPERS, CLIFFS };

constexpr u32 SECTORS = 24;

struct Sector {
    Range range;
    float bearing_rad;

    static constexpr float WIDTH_RAD = TAU / SECTORS;
    static u32 index_of(float bearing_rad) {
        return min(whole((bearing_rad + PI) * (1.0f / WIDTH_RAD)), SECTORS - 1);
    }
    static float middle_rad(u32 index) { return (index + 0.5f * (1.0f - SECTORS)) * WIDTH_RAD; }
};

struct Detail {
    signed char steps[2];
    unsigned char doubt_cm, padding;

    static constexpr float SPEED_STEP = 1.0f / 32.0f, BEARING_STEP_RAD = 1.0f / 8192.0f;
    // The velocity is within what the steps can hold.
    static Detail of(Point velocity, float doubt_m) {
        auto step = [](float speed) { return (signed char)__float2int_rz(speed * (1.0f / SPEED_STEP)); };
        return {{step(velocity.x), step(velocity.y)},
                (unsigned char)min(whole(100.0f * doubt_m + 0.5f), 31u)};
    }
    bool is_moving() const { return steps[0] || steps[1]; }
    Point velocity() const { return Point{(float)steps[0], (float)steps[1]} * SPEED_STEP; }
    float doubt_m() const { return 0.01f * doubt_cm; }
};
