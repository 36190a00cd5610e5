"""RFH2 headers as IBM MQ writes them."""

import struct


def header(*folders, order="big", ccsid=1208, folder_ccsid=1208, follows=b"MQSTR   ", padding=" "):
    codec = "utf-8" if folder_ccsid == 1208 else f"utf-16-{order[0]}e"
    sign = ">" if order == "big" else "<"
    rest = b""
    for folder in folders:
        while len(folder.encode(codec)) % 4:
            folder += padding
        rest += struct.pack(f"{sign}i", len(folder.encode(codec))) + folder.encode(codec)
    return struct.pack(f"{sign}4s4i8s2i", b"RFH ", 2, 36 + len(rest), 273, ccsid, follows, 0, folder_ccsid) + rest
