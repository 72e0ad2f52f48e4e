"""The stock Jackal on level ground, as SDF. The figures are those of Clearpath's description."""

LIDAR_X_M = 0.055
WHEEL_RADIUS_M = 0.098
WHEEL_X_M, WHEEL_Y_M, WHEEL_Z_M = 0.131, 0.188, 0.0345
WHEEL_WIDTH_M = 0.04
# Its controller allows for skid by taking the track to be half as wide again.
TRACK_M = 1.5 * 2 * WHEEL_Y_M
# The box round its chassis and its wheels.
HALF_LENGTH_M, HALF_WIDTH_M = WHEEL_X_M + WHEEL_RADIUS_M, WHEEL_Y_M + WHEEL_WIDTH_M / 2
WHEELS = {
    "front_left": (WHEEL_X_M, WHEEL_Y_M),
    "rear_left": (-WHEEL_X_M, WHEEL_Y_M),
    "front_right": (WHEEL_X_M, -WHEEL_Y_M),
    "rear_right": (-WHEEL_X_M, -WHEEL_Y_M),
}
COMMAND_TOPIC = "/jackal/cmd_vel"


def inertial(mass: float, centre: str, moments: tuple[float, float, float]) -> str:
    xx, yy, zz = moments
    return f"""<inertial><pose>{centre} 0 0 0</pose><mass>{mass}</mass>
      <inertia><ixx>{xx}</ixx><iyy>{yy}</iyy><izz>{zz}</izz></inertia></inertial>"""


def wheel(name: str, x: float, y: float) -> str:
    return f"""
    <link name="{name}">
      <pose>{x} {y} {WHEEL_Z_M} 0 0 0</pose>
      {inertial(0.477, "0 0 0", (0.0013, 0.0024, 0.0013))}
      <collision name="tyre">
        <pose>0 0 0 1.5707963 0 0</pose>
        <geometry><cylinder>
          <radius>{WHEEL_RADIUS_M}</radius><length>{WHEEL_WIDTH_M}</length>
        </cylinder></geometry>
        <surface><friction><ode>
          <mu>0.5</mu><mu2>0.5</mu2><fdir1>1 0 0</fdir1>
        </ode></friction></surface>
      </collision>
    </link>
    <joint name="{name}_axle" type="revolute">
      <parent>chassis</parent><child>{name}</child><axis><xyz>0 1 0</xyz></axis>
    </joint>"""


def world(start: tuple[float, float, float], step_s: float) -> str:
    """A world with only the ground and the robot, which runs as fast as it can."""
    x, y, yaw = start
    sides = {name: "left" if y > 0 else "right" for name, (_, y) in WHEELS.items()}
    return f"""<?xml version="1.0"?>
<sdf version="1.9"><world name="barn">
  <gz:policies><include_server_config_plugins>false</include_server_config_plugins></gz:policies>
  <physics name="dart" type="dart">
    <max_step_size>{step_s}</max_step_size><real_time_factor>0</real_time_factor>
  </physics>
  <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
  <model name="ground"><static>true</static><link name="ground"><collision name="ground">
    <geometry><plane><normal>0 0 1</normal><size>100 100</size></plane></geometry>
    <surface><friction><ode><mu>100</mu><mu2>50</mu2></ode></friction></surface>
  </collision></link></model>
  <model name="jackal">
    <pose>{x} {y} {WHEEL_RADIUS_M - WHEEL_Z_M} 0 0 {yaw}</pose>
    <link name="chassis">
      {inertial(16.523, "0.012 0.002 0.067", (0.3136, 0.3922, 0.4485))}
      <collision name="chassis">
        <pose>0 0 0.092 0 0 0</pose><geometry><box><size>0.42 0.31 0.184</size></box></geometry>
      </collision>
    </link>
    <link name="lidar">
      <pose>{LIDAR_X_M} 0 0.24 0 0 0</pose>{inertial(1.1, "0 0 0", (0.003, 0.003, 0.002))}
    </link>
    <joint name="lidar_mount" type="fixed"><parent>chassis</parent><child>lidar</child></joint>
    {"".join(wheel(name, *place) for name, place in WHEELS.items())}
    <plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
      {"".join(f"<{side}_joint>{name}_axle</{side}_joint>" for name, side in sides.items())}
      <wheel_separation>{TRACK_M}</wheel_separation>
      <wheel_radius>{WHEEL_RADIUS_M}</wheel_radius>
      <topic>{COMMAND_TOPIC}</topic><odom_publish_frequency>1</odom_publish_frequency>
      <max_linear_velocity>2</max_linear_velocity><min_linear_velocity>-2</min_linear_velocity>
      <max_angular_velocity>4</max_angular_velocity><min_angular_velocity>-4</min_angular_velocity>
      <max_linear_acceleration>20</max_linear_acceleration>
      <min_linear_acceleration>-20</min_linear_acceleration>
      <max_angular_acceleration>25</max_angular_acceleration>
      <min_angular_acceleration>-25</min_angular_acceleration>
    </plugin>
  </model>
</world></sdf>"""
