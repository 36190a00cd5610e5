from hypothesis import given, settings
from hypothesis import strategies as st

from engine.messages.stomp_frames import Frames


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=30) | st.just(b"\0\n\n\0"), max_size=5), st.integers(1, 80))
def test_frames_are_the_same_however_their_bytes_arrive(bodies, step):
    stream = b"".join(b"\nMESSAGE\r\na:\0\r\ncontent-length:%d\r\n\r\n%b\0" % (len(body), body) for body in bodies)
    stream += b"ERROR\n\nno length\0\n"
    frames = Frames()
    found = [body.read() for at in range(0, len(stream), step) for _, body in frames.feed(stream[at : at + step])]
    assert found == [*bodies, b"no length"]
