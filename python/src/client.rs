//! The client of a running daemon.

use std::net::SocketAddr;

use pyo3::prelude::*;
use sidestep_client::protocol::{Goal, Order, Pose};

use crate::errors::{client, invalid};

/// Arms, stops and asks after the robots of a running daemon. Each call has a connection of its own, so
/// one thread can stop a robot while another waits for it.
#[pyclass(frozen, module = "sidestep")]
pub struct Client(SocketAddr);

impl Client {
    fn ask<T: Send>(
        &self,
        py: Python,
        ask: impl FnOnce(&mut sidestep_client::Client) -> Result<T, sidestep_client::ClientError> + Send,
    ) -> PyResult<T> {
        py.detach(|| ask(&mut sidestep_client::Client::connect(self.0)?)).map_err(client)
    }

    fn order(&self, py: Python, robot: Option<u32>, order: Order) -> PyResult<()> {
        self.ask(py, |client| client.order(robot, order))
    }
}

#[pymethods]
impl Client {
    #[new]
    #[pyo3(signature = (address = None))]
    fn new(address: Option<Bound<PyAny>>) -> PyResult<Self> {
        Ok(Self(match address {
            Some(address) => sidestep::address(&address.to_string()).map_err(invalid)?,
            None => sidestep::default_daemon().map_err(invalid)?,
        }))
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_string(),)
    }

    fn __repr__(&self) -> String {
        format!("Client('{}')", self.0)
    }

    /// What `sidestep status --json` prints.
    fn status<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let status = self.ask(py, sidestep_client::Client::status)?;
        Ok(pythonize::pythonize(py, &sidestep::describe_status(status, None).0)?)
    }

    /// Lets a robot move.
    #[pyo3(signature = (robot = None))]
    fn arm(&self, py: Python, robot: Option<u32>) -> PyResult<()> {
        self.order(py, robot, Order::Arm)
    }

    /// Stops a robot, or all of them, until each is armed again.
    #[pyo3(signature = (robot = None))]
    fn stop(&self, py: Python, robot: Option<u32>) -> PyResult<()> {
        self.order(py, robot, Order::Stop)
    }

    /// Sends a robot through `places`, each `(x, y)` or `(x, y, yaw)`.
    #[pyo3(signature = (*places, within = sidestep::GOAL_RADIUS_M, r#loop = false, robot = None))]
    fn goal(
        &self,
        py: Python,
        places: Vec<Vec<f32>>,
        within: f32,
        r#loop: bool,
        robot: Option<u32>,
    ) -> PyResult<()> {
        let waypoint = |place: &Vec<f32>| {
            let text = Vec::from_iter(place.iter().map(f32::to_string)).join(",");
            sidestep::waypoint(&text).map_err(|cause| invalid(format!("({text}): {cause}")))
        };
        let waypoints: Vec<_> = places.iter().map(waypoint).collect::<PyResult<_>>()?;
        let mission = sidestep::mission(&waypoints, within, r#loop)
            .map_err(|error| invalid(error.to_string().replace("--", "")))?;
        self.order(py, robot, Order::Mission(mission))
    }

    /// Has a robot keep moving, with no goal.
    #[pyo3(signature = (robot = None))]
    fn wander(&self, py: Python, robot: Option<u32>) -> PyResult<()> {
        self.order(py, robot, Order::Goal(Goal::Wander))
    }

    /// Says that a robot is at `(x, y, yaw)`. With none, it looks for itself on the daemon's map.
    #[pyo3(signature = (pose = None, robot = None))]
    fn locate(&self, py: Python, pose: Option<[f32; 3]>, robot: Option<u32>) -> PyResult<()> {
        self.order(py, robot, Order::Locate(pose.map(|[x, y, yaw]| Pose::new(x, y, yaw))))
    }

    /// Waits for a robot's mission, and says how it ended. Ctrl-C ends the wait, and not the mission.
    #[pyo3(signature = (robot = None))]
    fn wait(&self, py: Python, robot: Option<u32>) -> PyResult<String> {
        let mut signals = Ok(());
        let is_wanted = || {
            signals = Python::attach(|py| py.check_signals());
            signals.is_ok()
        };
        let ending = self.ask(py, |client| client.wait_while(robot, is_wanted))?;
        signals.map(|()| ending.map_or_else(String::new, |it| it.to_string()))
    }
}
