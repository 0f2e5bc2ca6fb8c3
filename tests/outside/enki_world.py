"""Enki's e-puck among walls, for Debian's own Python. Lines of JSON go in and come out.

The first gives the walls and the start. Each later one gives wheel speeds and a time to run, and
gets the pose and the proximity readings. Lengths are in cm.
"""

import json
import math
import sys

import pyenki

WORLD_CM, STEP_SECONDS = 1000, 0.02


def world_with(walls):
    world, blocks = pyenki.World(WORLD_CM, WORLD_CM), []
    for x, y, length, thickness, angle in walls:
        blocks.append(pyenki.RectangularObject(length, thickness, 10, -1))
        blocks[-1].pos, blocks[-1].angle = (x, y), angle
        world.addObject(blocks[-1])
    return world, blocks


def epuck_at(world, x, y, angle):
    robot = pyenki.EPuck()
    robot.pos, robot.angle = (x, y), angle
    world.addObject(robot)
    return robot


walls, start = json.loads(input())
(world, _blocks), (still_world, _still_blocks) = world_with(walls), world_with(walls)
robot = epuck_at(world, *start)
for line in sys.stdin:
    robot.leftSpeed, robot.rightSpeed, seconds = json.loads(line)
    steps = math.ceil(seconds / STEP_SECONDS)
    for _ in range(steps):
        world.step(seconds / steps, 3)
    # In Enki 1.6.99 a ray that meets nothing keeps its last value, so a new robot takes each look.
    pose = *robot.pos, robot.angle
    looker = epuck_at(still_world, *pose)
    still_world.step(1e-6)
    print(json.dumps([pose, list(looker.proximitySensorValues)]), flush=True)
    still_world.removeObject(looker)
