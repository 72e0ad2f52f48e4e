//! Drives that their caller steers.

use sidestep_tune::batch::{Environments, Rows, Setting};
use sidestep_world::hash;

use super::*;

const COUNT: usize = 6;

/// One environment's observation and result, after one step.
type Step = (Vec<f32>, [f32; 9]);

fn setting(robot: Robot, mut courses: Vec<Course>, is_guarded: bool, has_sectors: bool) -> Setting {
    courses.iter_mut().for_each(|course| course.judging.timeout_s = 6.0);
    Setting {
        robot,
        courses,
        flaws: vec![Flaws::NONE, ROUGH, Flaws::REAL],
        is_guarded,
        has_sectors,
    }
}

/// Each environment's steps, from its reset. `act` is given its last observation, and a random number.
fn run(
    (setting, backend): (Setting, Backend),
    count: u32,
    act: impl Fn(&[f32], u32) -> [f32; 2],
) -> Vec<Vec<Step>> {
    let mut environments = Environments::new(setting, COUNT, backend).unwrap();
    let [mut actions, mut observations, mut results] =
        environments.sizes().map(|it| vec![f32::NAN; it]);
    let (seeds, mut steps) = (Vec::from_iter(0..COUNT as u32), vec![Vec::new(); COUNT]);
    for number in 0..=count {
        let rows = Rows::Host(&actions, &mut observations, &mut results);
        environments.step((number == 0).then_some(&seeds), rows).unwrap();
        for (index, observation) in observations.chunks(observations.len() / COUNT).enumerate() {
            steps[index].push((observation.to_vec(), results.as_chunks().0[index]));
            actions.as_chunks_mut().0[index] = act(observation, hash(index as u32, number / 16));
        }
    }
    steps
}

fn towards_the_goal(observation: &[f32], _: u32) -> [f32; 2] {
    [1.0, 2.0 * observation[1].atan2(observation[0])]
}

/// A Jackal 3 m from its goal, and perhaps a wall between them.
fn hall(has_wall: bool, is_guarded: bool, has_sectors: bool) -> (Setting, Backend) {
    let (jackal, mut scene) = (robot("jackal"), Scene::default());
    (scene.start, scene.goal) = (Some(Pose::default()), Some(Point::new(3.0, 0.0)));
    let wall = vec![Point::new(1.5, -2.0), Point::new(1.5, 2.0)];
    scene.world.polygons.extend(has_wall.then(|| sidestep_world::Polygon::new(wall)));
    let courses = vec![scene.into_course(jackal.footprint, false, 0).unwrap()];
    let setting = setting(jackal, courses, is_guarded, has_sectors);
    (Setting { flaws: vec![Flaws::NONE], ..setting }, Backend::Cpu)
}

#[test]
fn an_episode_pays_its_progress_and_its_end_and_the_next_begins_a_step_later() {
    for (has_wall, is_guarded, flags, end_reward) in [
        (false, true, [1.0, 0.0, 1.0, 0.0], 10.0),
        (true, false, [1.0, 0.0, 0.0, 1.0], -10.0),
        (true, true, [0.0, 1.0, 0.0, 0.0], 0.0),
    ] {
        let steps = &run(hall(has_wall, is_guarded, true), 130, towards_the_goal)[0];
        let end = steps.iter().position(|(_, result)| result[1] + result[2] > 0.0).unwrap();
        let (last, total) = (steps[end].1, steps[..=end].iter().map(|it| it.1[0]).sum::<f32>());
        assert_eq!(last[1..5], flags);
        assert!(last[6] > 1.0 && (total - last[6] - end_reward).abs() < 1e-3, "{total} {last:?}");
        assert_eq!(steps[end + 1], steps[0]);
    }
}

#[test]
fn an_observation_has_the_goal_the_velocity_and_the_sectors_or_the_beams() {
    let first =
        |has_sectors| run(hall(true, false, has_sectors), 0, towards_the_goal)[0][0].0.clone();
    let (sectors, beams) = (first(true), first(false));
    assert_eq!((sectors.len(), beams.len(), &sectors[..4]), (28, 724, &[3.0, 0.0, 0.0, 0.0][..]));
    // Behind the robot nothing is known, beside it nothing is in range, and the wall is ahead.
    assert_eq!([sectors[4], sectors[4 + 6], beams[4]], [-1.0, 30.0, 30.0]);
    assert!(
        (sectors[4 + 12] - (1.5 - 0.229)).abs() < 2e-3
            && (beams[4 + 360] - (1.5 - 0.055)).abs() < 2e-3
    );
}

#[test]
fn an_action_is_clamped_and_nan_stands_still() {
    let run = |action: [f32; 2]| run(hall(false, false, true), 20, |_, _| action);
    assert_eq!(run([f32::INFINITY, -7.0]), run([1.0, -1.0]));
    assert_eq!(run([f32::NAN; 2])[0][20].1, [0.0; 9]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_environments_give_the_same_bits() {
    let erratic = |observation: &[f32], draw: u32| match draw % 8 {
        0 => [f32::NAN, 3.0],
        1 => [-1.0, 0.3],
        _ => towards_the_goal(observation, draw),
    };
    let robots = ["jackal", "rover", "three-sonar"].map(robot);
    for robot in robots.into_iter().chain(unusual_robots()) {
        for (is_guarded, has_sectors) in
            [(true, true), (true, false), (false, true), (false, false)]
        {
            let [cpu, cuda] = [Backend::Cpu, Backend::Cuda].map(|backend| {
                let setting =
                    setting(robot.clone(), hazardous_courses(&robot, 5), is_guarded, has_sectors);
                run((setting, backend), 150, erratic).concat()
            });
            for (index, (cpu, cuda)) in cpu.iter().zip(&cuda).enumerate() {
                assert_eq!(
                    cpu, cuda,
                    "step {index} of the {}: {is_guarded} {has_sectors}",
                    robot.name
                );
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_environments_among_people_give_the_same_bits() {
    let [cpu, cuda] = [Backend::Cpu, Backend::Cuda].map(|backend| {
        let setting =
            setting(robot("jackal"), super::peopled_courses(&robot("jackal")), false, false);
        run((setting, backend), 100, towards_the_goal).concat()
    });
    assert!(cpu.iter().any(|(_, result)| result[4] > 0.0), "some episodes end on a person");
    assert!(cpu == cuda);
}
