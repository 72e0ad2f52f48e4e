//! Bind files: what they say, and how they are refused.

use sidestep_formats::read_bindings;
use sidestep_fuzzy::{Membership, Rule, RuleBase, Term, Variable};
use sidestep_steer::{Bindings, Effect, Quantity, Scale, Wedge};

const FIXTURE: &str = include_str!("fixtures/bind-v1.toml");

/// Reads `text` for rules with the variables of the fixture, and an output that it leaves alone.
fn read(text: &str) -> Result<Bindings, String> {
    let any = || vec![Term::type_1("any", Membership::triangle(0.0, 0.5, 1.0).unwrap())];
    let variables = |names: &str| {
        names.split(' ').map(|name| Variable::new(name, 0.0..=1.0, any()).unwrap()).collect()
    };
    let (inputs, outputs) =
        (variables("Gap angle front θ aim way mode"), variables("halt horn Rotation"));
    let rules = RuleBase::new(inputs, outputs, vec![Rule::new([(0, 0)], [(0, 0)])]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.toml");
    std::fs::write(&path, text).unwrap();
    read_bindings(&path, &rules).map_err(|error| error.to_string())
}

#[test]
fn a_version_1_file_binds_variables_in_the_rules_order_and_in_si() {
    use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};
    let mut expected = Bindings::default();
    for (quantity, factor, offset) in [
        (Quantity::Range, 100.0, 0.0),
        (Quantity::Direction, -1_f32.to_degrees(), 90.0),
        // From -30° to 30°, which are the sectors that the arc reaches into.
        (Quantity::Nearest(Wedge::new(10, 4).unwrap()), 1000.0, 0.0),
        (Quantity::NearestBearing(Wedge::new(22, 4).unwrap()), 1.0, 0.0),
        (Quantity::GoalBearing, 1.0, 0.0),
        (Quantity::GoalDistance, 0.5, 0.0),
        (Quantity::Constant, 1.0, 2.0),
    ] {
        expected.feed(quantity, Scale { factor, offset }).unwrap();
    }
    for (effect, factor, offset) in [
        (Effect::Go, -1.0, 0.25),
        (Effect::Nothing, 1.0, 0.0),
        (Effect::TurnRate, FRAC_PI_2, -FRAC_PI_4),
    ] {
        expected.drive(effect, Scale { factor, offset }).unwrap();
    }
    expected.set_cruise(0.5).unwrap();
    expected.never_back_off();
    assert_eq!(read(FIXTURE), Ok(expected));
}

#[test]
fn an_arc_is_the_same_a_turn_later_and_is_never_more_than_a_turn() {
    let front = |arc: &str| read(&FIXTURE.replace("[-20, 30]", arc)).unwrap().inputs()[2].0;
    assert_eq!(front("[340, 390]"), front("[-20, 30]"));
    assert_eq!(front("[-210, -150]"), front("[150, 210]"));
    assert_eq!(front("[1, 361]"), Quantity::Nearest(Wedge::new(12, 24).unwrap()));
    assert_eq!(front("[0, 1e-300]"), Quantity::Nearest(Wedge::new(12, 1).unwrap()));
}

#[test]
fn a_fault_is_named_with_its_line() {
    let halt = r#"{ to = "go", below = 0.25 }"#;
    for (from, to, fault) in [
        ("version = 1", "version = 2", "line 2: this is format version 2"),
        ("0.5\nback", "1.5\nback", "line 3: `cruise` is above 0 and at most 1"),
        (halt, r#"{ to = "speed" }"#, "line 3: `cruise` is above 0 and at most 1, and is for"),
        ("gap =", "gaps =", "line 8: the rules have no input `gaps`; their inputs are `Gap`,"),
        ("aim =", "GAP =", "line 11: `GAP` is bound twice"),
        ("aim =", "# aim =", "a.toml: nothing feeds the input `aim`"),
        (r#"{ from = "goal_bearing" }"#, r#""goal_bearing""#, "line 11: invalid type: string"),
        (
            "goal_bearing",
            "goal",
            "line 11: `aim`: `from` is `goal`, but must be one of `direction`",
        ),
        ("goal_bearing", "range", "line 11: `aim`: one input takes `direction` and one"),
        (r#""range""#, r#""nearest""#, "a.toml: one input takes `direction` and one"),
        (r#""cm""#, r#""deg""#, "line 8: `gap`: `unit` is `deg`, but must be one of `m`, `cm`"),
        (r#"unit = "cm""#, "arc_deg = [0, 9]", "line 8: `gap`: only `nearest` and"),
        (r#"unit = "cm""#, "value = 1", "line 8: `gap`: only a constant takes"),
        (r#"unit = "cm""#, "units = 1", "line 8: unknown field `units`"),
        ("[-20, 30]", "[30, -20]", "line 9: `front`: `arc_deg` is a bearing and then a greater"),
        ("[-20, 30]", "[-20, 341]", "line 9: `front`: `arc_deg`"),
        ("[-20, 30]", "[nan, 30]", "line 9: `front`: `arc_deg`"),
        ("[-20, 30]", "[30]", "line 9: `front`: `arc_deg`"),
        ("scale = 0.5", "scale = 0", "line 12: `way`: a scale must not be 0"),
        ("value = 2", "value = 1e99", "line 13: `mode`: a scale must not be 0, and every number"),
        (", value = 2", "", "line 13: `mode`: a constant takes a `value`"),
        ("offset = -45", "above = 1", "line 16: `rotation`: only `go` takes"),
        (", below = 0.25", "", "line 17: `halt`: `go` takes either `above` or `below`"),
        (halt, r#"{ to = "left_wheel" }"#, "line 16: `rotation`: another output drives"),
        (halt, r#"{ to = "pull" }"#, "a.toml: `pull` goes with `deviation`"),
        (r#""turn_rate", unit = "deg/s""#, r#""left_wheel""#, "`right_wheel` go together"),
        (FIXTURE.split_once("[outputs]").unwrap().1, "", "a.toml: no output drives anything"),
    ] {
        assert!(FIXTURE.contains(from), "{from}");
        let error = read(&FIXTURE.replace(from, to)).unwrap_err();
        assert!(error.contains(fault), "{error}");
    }
}
