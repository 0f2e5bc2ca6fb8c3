import gzip
import math
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import khevo
from khevo.host.tasks.drawings import read_drawing
from khevo.sim.arena import Arena
from khevo.sim.grid import build_grid

ROBOT = {"radius_mm": 27.5, "reach_mm": 60}
PAGE = """<?xml version="1.0" encoding="UTF-8"?>
<svg width="80cm" height="60cm" viewBox="0 0 400 300" xmlns="http://www.w3.org/2000/svg"
  xmlns:xlink="http://www.w3.org/1999/xlink"
  xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape">{}</svg>"""
FRAME = '<rect x="50" y="50" width="300" height="200" style="fill:none;stroke:#000"/>'


def read(name, content, width_mm=None, **options):
    path = Path(name)
    if isinstance(content, Image.Image):
        content.save(path, **options.pop("saved", {}))
    else:
        path.write_bytes(content.encode())
    return read_drawing(path, width_mm, **ROBOT | options)


def arena_of(drawing):
    return Arena((0, 0, 0), walls=drawing.walls, cylinders=drawing.cylinders)


def assert_same_walls(drawing, walls, within_mm):
    """Every point along either set of walls is near the other."""
    ours, theirs = Arena((0, 0, 0), walls=drawing.walls), Arena((0, 0, 0), walls=walls)
    for one, other in (ours, theirs), (theirs, ours):
        for surface in one.surfaces:
            for point in np.linspace(surface[0:2], surface[2:4], 4):
                assert other.distance_mm(*point) <= within_mm + 1e-9, point


def box(left, bottom, right, top):
    return (left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)


def ring(x, y, a, b):
    return tuple((x + a * math.cos(t), y + b * math.sin(t)) for t in np.linspace(0, math.tau, 200))


def test_an_svg_keeps_its_pages_units_or_takes_the_width_given():
    layer = """<g inkscape:groupmode="layer" transform="translate(100,100)">
      <path transform="rotate(90)" d="m 0,0 h 50 v -20 M 60,0 70,0" stroke="red" fill="none"/>
      <circle id="post" cx="50" r="5" transform="scale(2)"/><use xlink:href="#post" y="100"/></g>"""
    drawing = read("a.svg", PAGE.format(FRAME + layer))
    walls = box(100, 100, 700, 500), ((200, 400), (200, 300), (240, 300)), ((200, 280), (200, 260))
    assert_same_walls(drawing, walls, 0.002)
    np.testing.assert_allclose(drawing.cylinders, [(400, 400, 20), (400, 200, 20)], atol=0.002)
    halved = read("a.svg", PAGE.format(FRAME + layer), 300)
    assert_same_walls(halved, [[(x / 2 - 50, y / 2 - 50) for x, y in w] for w in walls], 1e-9)
    assert halved.cylinders == ((150, 150, 10), (150, 50, 10))


@pytest.mark.parametrize(
    "unseen",
    [
        '<g style="display:none"><rect width="9" height="9" style="display:inline"/></g>',
        '<g opacity="0"><rect width="9" height="9" style="opacity:1"/></g>',
        '<g visibility="hidden"><rect width="9" height="9"/></g>',
        '<rect width="9" height="9" style="fill:none;stroke:#000;stroke-width:0"/>',
        '<rect width="9" height="9" style="fill:#f00;fill-opacity:0"/>',
        '<style>.off{display:none}</style><rect class="off" width="9" height="9"/>',
        '<marker><path d="M0,0 9,0 9,9z"/></marker><symbol><circle r="4"/></symbol>',
        '<defs><clipPath><rect width="9" height="9"/></clipPath></defs>',
        '<flowRoot><flowRegion><rect width="9" height="9"/></flowRegion></flowRoot>',
        '<text x="1" y="9">start</text><image width="9" height="9" xlink:href="photo.jpg"/>',
        '<rect width="400" height="300" fill="white"/>',
        '<rect width="400" height="300" fill="white"/><rect width="90" height="90" fill="#FFF"/>',
        '<g class="off"><circle r="9"/></g><style>g.off > * { display: none !important }</style>',
        '<switch><foreignObject requiredExtensions="x"/><g/><circle r="9"/></switch>',
        '<clipPath id="c"><circle r="1"/></clipPath><circle cx="50" r="9" clip-path="url(#c)"/>',
        '<path d="M 0,0 9,9"/><path stroke="red"/>',
    ],
)
def test_what_is_not_seen_as_a_shape_is_no_wall(unseen):
    drawing = read("a.svg", PAGE.format(unseen + FRAME), 600)
    assert_same_walls(drawing, [box(0, 0, 600, 400)], 0)
    assert not drawing.cylinders


@pytest.mark.parametrize(
    ("shape", "a", "b"),
    [
        ('<circle cx="200" cy="150" r="100"/>', 200, 200),
        ('<circle cx="-100" cy="150" r="60" transform="scale(-2,1)"/>', 240, 120),
        ('<path d="M 80,150 a 120,60 0 0 0 240,0 a 120,60 0 0 0 -240,0"/>', 240, 120),
    ],
)
def test_curves_become_few_walls_and_a_round_arena_is_not_solid(shape, a, b):
    drawing = read("a.svg", PAGE.format(shape))
    assert_same_walls(drawing, [ring(400, 300, a, b)], 0.55)
    assert not drawing.cylinders and len(arena_of(drawing).surfaces) <= 80


PEN = 'fill="none" stroke="black"'
ELBOW = (200, 480), (200, 280), (280, 280)
WINDOW = '<clipPath id="c"><rect x="100" y="100" width="100" height="100"/></clipPath>'


@pytest.mark.parametrize(
    ("shapes", "walls"),
    [
        ('<path class="w" d="M100,60v100h40"/><style>.w{fill:none;stroke:red}</style>', [ELBOW]),
        (
            "<style>*{color:red}g path{fill:none}#p{stroke:red}.w{stroke:none}</style>"
            '<g><path id="p" class="w" d="M100,60v100h40"/></g>',
            [ELBOW],
        ),
        (f'<g {PEN}><path fill="inherit" stroke="inherit" d="M100,60v100h40"/></g>', [ELBOW]),
        (f'<a transform="translate(100)"><path {PEN} d="M0,60v100h40"/></a>', [ELBOW]),
        (
            '<symbol id="s" viewBox="0 0 10 10"><rect x="1" y="1" width="8" height="8"/></symbol>'
            '<use href="#s" x="100" y="100" width="200" height="100"/>',
            [box(320, 220, 480, 380)],
        ),
        (
            '<svg x="100" y="100" width="50" height="50" viewBox="0 0 10 10">'
            '<rect width="8" height="8"/></svg><rect x="50%" y="50%" width="1in" height="30pt"/>',
            [box(200, 320, 280, 400), box(400, 220, 592, 300)],
        ),
        (f'{WINDOW}<path {PEN} clip-path="url(#c)" d="M0,150H400"/>', [((199, 300), (401, 300))]),
        (
            f'{WINDOW}<g stroke="red" clip-path="url(#c)"><line y1="110" x2="400" y2="110"/>'
            '<rect x="150" y="150" width="99" height="20"/></g>',
            [((199, 380), (401, 380)), box(300, 260, 401, 300)],
        ),
        (  # on the clip's edge, half of the stroke shows
            f'{WINDOW}<path {PEN} clip-path="url(#c)" d="M99.9,100V200"/>',
            [((199.8, 200), (199.8, 400))],
        ),
        (  # a clip moves with what it clips, and a hole stays a hole
            f'{WINDOW}<g transform="translate(50)" clip-path="url(#c)">'
            '<path d="M150,0H400V150H150z M160,110v20h20v-20z"/></g>',
            [box(400, 300, 500, 400), box(420, 340, 460, 380)],
        ),
        (
            '<clipPath id="c" clipPathUnits="objectBoundingBox"><rect width=".5" height="1"/>'
            '</clipPath><rect x="100" y="100" width="100" height="50" clip-path="url(#c)"/>',
            [box(200, 300, 300, 400)],
        ),
        (  # a white floor in a dark surround
            '<rect x="90" y="90" width="70" height="70"/>'
            '<rect x="100" y="100" width="50" height="50" fill="white"/>',
            [box(180, 280, 320, 420), box(200, 300, 300, 400)],
        ),
    ],
)
def test_styles_symbols_and_clips_give_the_walls_that_are_seen(shapes, walls):
    drawing = read("a.svg", PAGE.format(FRAME + shapes))
    assert_same_walls(drawing, [box(100, 100, 700, 500), *walls], 0.002)


def test_one_corner_radius_stands_for_both_and_each_stops_at_half_its_side():
    drawing = read(
        "a.svg", PAGE.format('<rect x="100" y="100" width="200" height="100" ry="150"/>')
    )
    assert_same_walls(drawing, [ring(400, 300, 200, 100)], 0.55)


def test_a_compressed_svg_is_read_within_the_same_limit():
    path, content = Path("a.svgz"), gzip.compress(PAGE.format(FRAME).encode())
    path.write_bytes(content)
    assert_same_walls(read_drawing(path, **ROBOT), [box(100, 100, 700, 500)], 0)
    for spoiled, cause in (
        (content[:-20], "not a whole"),
        (gzip.compress(bytes(2**20)) * 65, "64 MB"),
    ):
        path.write_bytes(spoiled)
        with pytest.raises(khevo.InputError, match=cause):
            read_drawing(path, **ROBOT)


def test_a_circle_around_a_start_is_a_wall():
    text = PAGE.format(FRAME + '<circle cx="200" cy="150" r="30" fill="none" stroke="blue"/>')
    assert len(read("a.svg", text).cylinders) == 1
    assert not read("a.svg", text, starts=[(400, 300)]).cylinders


def test_a_crowded_line_is_simplified_until_the_simulator_takes_it():
    zigzag = [(x, 300 + 2 * (x % 2)) for x in range(600)]
    rows = [f"{a} {b} {c} {d}" for (a, b), (c, d) in pairwise(zigzag)]
    with pytest.raises(ValueError, match="within a robot's reach"):
        build_grid(Arena((0, 0, 0), walls=(tuple(zigzag),)), 27.5, 60, 35, 27.5)
    drawing = read("a.txt", "\n".join(rows))
    assert 1 <= drawing.tolerance_mm <= 2
    assert_same_walls(drawing, [zigzag], drawing.tolerance_mm)
    build_grid(arena_of(drawing), 27.5, 60, 35, 27.5)


def mask(margin=0):
    """A floor of 300 x 200 pixels, with a block in its upper left part and a speck of dust."""
    picture = Image.new("L", (300 + 2 * margin, 200 + 2 * margin), 0)
    floor = Image.new("L", (300, 200), 255)
    ImageDraw.Draw(floor).rectangle((50, 20, 99, 59), fill=0)
    floor.putpixel((200, 100), 0)
    picture.paste(floor, (margin, margin))
    return picture


def on_paper():
    paper = Image.new("L", (900, 700), 255)
    paper.paste(mask(margin=3), (77, 51))
    return paper


def sideways():
    exif = Image.Exif()
    exif[0x0112] = 6  # as a phone notes that it was held upright
    return mask(8).rotate(90, expand=True), {"exif": exif, "quality": 90}


def ink_alone():
    ink = Image.new("RGBA", (300, 200))
    ink.putalpha(mask().point(lambda grey: 255 - grey))
    return ink


@pytest.mark.parametrize(
    ("name", "picture", "saved"),
    [
        ("cropped.png", mask(), {}),
        ("bordered.BMP", mask(20).convert("1"), {}),
        ("paper.gif", on_paper(), {}),
        ("phone.jpg", *sideways()),
        ("labels.png", mask(5).point(lambda grey: grey > 0), {}),
        ("deep.png", Image.fromarray(np.uint16(mask(5)) * 200 + 1000), {}),
        ("clear.png", Image.fromarray(np.uint16(np.array(mask()) == 0) * 900), {"transparency": 0}),
        ("web.webp", mask(5), {}),
        ("blue.png", ImageOps.colorize(mask(5), "navy", "yellow"), {}),
        ("ink.png", ink_alone(), {}),
        ("large.png", mask(5).resize((2790, 1890), Image.NEAREST), {}),
    ],
)
def test_a_mask_gives_the_same_arena_however_it_was_saved(name, picture, saved):
    drawing = read(name, picture, 450, saved=saved, starts=[(300, 100)])
    assert_same_walls(drawing, [box(0, 0, 450, 300), box(75, 210, 150, 270)], 1.2)
    assert len(arena_of(drawing).surfaces) <= 16


def test_a_thin_slanting_line_stays_a_closed_wall():
    picture = Image.new("L", (300, 300), 255)
    ImageDraw.Draw(picture).line((0, 0, 299, 299), fill=0)
    halves = ((0, 0), (600, 0), (0, 600), (0, 0)), ((600, 600), (600, 0), (0, 600), (600, 600))
    drawing = read("a.png", picture, 600)
    assert len(drawing.walls) == 2
    assert_same_walls(drawing, halves, 3)


def ros_picture():
    picture = Image.new("L", (400, 300), 205)
    picture.paste(mask(margin=1).point(lambda grey: min(grey, 254)), (39, 69))
    return picture


@pytest.mark.parametrize("free_thresh", [0.196, 0.25])
@pytest.mark.parametrize("yaw", [0, math.pi / 2])
def test_a_ros_map_keeps_its_own_frame(yaw, free_thresh):
    ros_picture().save("map.pgm")
    text = f"""image: /home/someone/map.pgm\nresolution: 1e-2\norigin: [-1.0, -0.5, {yaw}]
negate: 0\noccupied_thresh: 0.65\nfree_thresh: {free_thresh}\n"""
    walls = box(400, 300, 3400, 2300), box(900, 1700, 1400, 2100), box(2400, 1290, 2410, 1300)
    walls = [[(-y - 1000, x - 500) if yaw else (x - 1000, y - 500) for x, y in w] for w in walls]
    assert_same_walls(read("map.yaml", text), walls, 8)


@pytest.mark.parametrize(
    ("name", "picture", "keys"),
    [
        ("map.png", ImageOps.invert(ros_picture()), "negate: 1"),
        ("map.jpg", ros_picture(), "mode: Trinary"),
    ],
)
def test_what_a_ros_map_never_saw_stays_solid(name, picture, keys):
    picture.save(name, quality=90)
    text = f"image: C:\\maps\\{name}\nresolution: 0.01\nfree_thresh: 0.25\n{keys}"
    walls = box(400, 300, 3400, 2300), box(900, 1700, 1400, 2100), box(2400, 1290, 2410, 1300)
    assert_same_walls(read("map.yaml", text), walls, 8)


@pytest.mark.parametrize(
    "text",
    [
        "0 0 600.5 0\n600.5 0 -20 450\n",
        "# two walls\n\n  0\t0   600.5 0  # the floor\r\n600.5 0 −20 4.5e2",
        "\ufeffMy maze, 2nd try\r\nx1,y1,x2,y2\r\n0,0,600.5,0\r\n,,,\r\n600.5, 0, -20, 450,\r\n",
        'sep=;\n"X1";"Y1";"X2";"Y2"\n0;0;600,5;0\n600,5;0;-20;450',
        '0,0,"600,5",0\n"600,5",0,-20,450',
        "id,endX,startX,endY,startY,note\n1,600.5,0,0,0,a b\n2,-20,600.5,450,0,\n",
        "x1 (cm)\ty1 (cm)\tx2 (cm)\ty2 (cm)\n0\t0\t60.05\t0\n60.05\t0\t-2\t45",
        "# x1 x2 y1 y2\n0 600.5 0 0\n600.5 -20 0 450",
    ],
)
def test_a_list_of_segments_is_read_as_people_save_it(text):
    assert_same_walls(read("a.csv", text), [((0, 0), (600.5, 0), (-20, 450))], 0)


def clones(depth):
    groups = "".join(
        f'<g id="g{n + 1}"><use href="#g{n}"/><use href="#g{n}"/></g>' for n in range(depth)
    )
    return PAGE.format(f'<g id="g0">{FRAME}</g>{groups}')


def with_block(colour):
    picture = mask().convert("RGB")
    ImageDraw.Draw(picture).rectangle((150, 120, 180, 150), fill=colour)
    return picture


COVER = '<rect id="door" x="90" y="40" width="50" height="20" fill="white"/>'
TANGLE = " ".join(f"{n * 37 % 400},{n * n % 301}" for n in range(600))
CLIPPED_TANGLE = f'{WINDOW}<polygon points="{TANGLE}" clip-path="url(#c)"/>'
GRADIENT = Image.linear_gradient("L")
STATIC = Image.fromarray(np.random.default_rng(1).random((900, 900)) < 0.5)
HATCHING = "\n".join(f"{x / 2} 0 {x / 2} 400" for x in range(400))


@pytest.mark.parametrize(
    ("name", "content", "width_mm", "cause"),
    [
        ("a.pdf", "%PDF", 600, "save the drawing as .svg"),
        ("a.svg", PAGE.format(FRAME)[:-9], 600, "not a whole SVG"),
        ("a.svg", "<html/>", 600, "not SVG"),
        ("a.svg", PAGE.format("<text>maze</text>"), 600, "no visible lines"),
        ("a.svg", f"<svg>{FRAME}</svg>", None, "give its real width"),
        ("a.svg", PAGE.format('<path stroke="red" d="M 0,0 L 5"/>'), 600, "malformed"),
        ("a.svg", PAGE.format(f'<g mask="url(#m)">{FRAME}</g>'), 600, "release it"),
        ("a.svg", PAGE.format(FRAME + COVER), 600, "'door' is white, and hides a wall"),
        ("a.svg", PAGE.format(CLIPPED_TANGLE), 600, "crosses itself and has over 500"),
        ("a.svg", PAGE.format('<use href="parts.svg#post"/>'), 600, "from another file"),
        ("a.svg", PAGE.format('<circle r="2,5"/>'), 600, 'r="2,5" is not a length'),
        ("a.svg", PAGE.format("<g>" * 100 + "</g>" * 100), 600, "over 100 deep"),
        ("a.svg", PAGE.format(f'<path d="M0,0{"h1" * 50_000}"/>'), 600, "50,000 pieces"),
        ("a.svg", PAGE.format('<g id="g"><use href="#g"/></g>'), 600, "contains itself"),
        ("a.svg", PAGE.format('<path stroke="red" d="z"/>'), 600, "malformed"),
        ("a.svg", PAGE.format('<circle r="2em"/>'), 600, "depends on a font"),
        ("a.svg", clones(40), 600, "50,000 objects"),
        ("a.svg", PAGE.format(FRAME), 0.6, "0.6 by 0.4 mm"),
        ("a.svg", PAGE.format(FRAME), -1, "above 0"),
        ("a.png", "not a picture", 600, "is not a picture"),
        ("a.png", Image.new("L", (9, 9)), 600, "all one shade"),
        ("a.png", mask(), None, "give its real width"),
        ("a.png", GRADIENT, 600, "too much of it is grey"),
        ("a.png", with_block("yellow"), 600, "150 pixels from its left and 120 from its top"),
        ("a.png", with_block("darkgrey"), 600, "neither dark nor like the floor"),
        ("a.png", STATIC, 600, "too speckled"),
        ("a.png", mask().resize((300, 20), Image.NEAREST), 600, "fits nowhere"),
        ("a.pgm", ros_picture(), 600, "give its .yaml"),
        ("a.pgm", "P5 9000 9000 255 ", 600, "50,000,000 pixels"),
        ("a.yaml", "image: gone.pgm\nresolution: 0.05", None, "gone.pgm, is missing"),
        ("a.yaml", "image: a.pgm", None, "resolution"),
        ("a.yaml", "# long\n" * 10_000, None, "64,000 characters"),
        ("a.txt", "", None, "lists no walls"),
        ("a.txt", "0 0 60O 0\n0 0 0 600", None, "line 1: '60O'"),
        ("a.txt", "0 0 600 0\n0 0 600", None, "line 2 has 3 values"),
        ("a.txt", "0 0 nan 0", None, "'nan' is not a plain number"),
        ("a.txt", "0 0 1e999 0", None, "endless"),
        ("a.txt", "0 0 0 600", 600, "no width"),
        ("a.txt", "0 0 60000 0", None, "limit is 50,000"),
        ("a.txt", HATCHING, None, "within a robot's reach near"),
        ("a.csv", "#REF!,0,600,0\n0,0,0,600", None, "line 1: '#REF!'"),
        ("a.csv", "0;0;1.200;0", None, "write 1200 or 1.2000"),
        ("a.csv", '0,0,"1,200",0', None, "write 1200 or 1,2000"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_drawing_that_cannot_work_is_refused_with_the_cause(name, content, width_mm, cause):
    with pytest.raises(khevo.InputError, match=f"^{name}: .*{cause}"):
        read(name, content, width_mm)


@pytest.mark.parametrize("start", [(150, 320), (-50, 100)])
def test_a_start_off_a_masks_floor_is_refused(start):
    with pytest.raises(khevo.InputError, match="is not on its floor"):
        read("a.png", mask(), 600, starts=[start])


@pytest.mark.parametrize("profile", ["paper", "kheperax"])
def test_an_experiment_takes_a_drawing_and_its_run_stands_alone(cli, profile):
    folder = Path("rooms")
    folder.mkdir()
    mask(5).save(folder / "room.png")
    reward = "reward = {distance_mm = 1}\ninputs = ['ray']" if profile == "kheperax" else ""
    (folder / "room.toml").write_text(f"""extends = "salomon-constrained"
robot.profile = "{profile}"
stop.generations = 2
[task]
{reward}
[arena]
drawing = "room.png"
width_mm = 900
cylinders = [[700, 400, 20]]
start = [450, 200, 0]""")
    cli("arena", folder / "room.toml")
    run = khevo.evolve(folder / "room.toml", seed=1)
    refusal = cli("evolve", folder / "room.toml", "--set", "arena.start=[225,480,0]", status=2)
    assert "is not on its floor" in refusal.err
    (folder / "room.png").unlink()
    arena = khevo.resume(run.path, {"stop.generations": 3}).experiment.arena
    assert_same_walls(
        arena, [box(0, 0, 900, 600), box(150, 420, 300, 540), ring(601, 298, 1, 1)], 3
    )
    assert arena.cylinders == ((700, 400, 20),)
