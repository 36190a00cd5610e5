"""Room on Python's stack of frames, which spares a test of a page up to a quarter of its time.

CPython keeps frames in chunks of 16 KiB. It maps a chunk when a call needs one, and unmaps it when that call returns.
Under pytest a page's calls cross the end of a chunk thousands of times. A frame that claims just over 256 KiB gets a
chunk of 512, and the calls that it makes use the rest.
"""


def with_room(function, *arguments):
    return function(*arguments)


with_room.__code__ = with_room.__code__.replace(co_stacksize=33_000)
