"""The envelope of the X12 that the drill sends."""


def interchange(control: int, group: str, kind: str, guide: str, body: list[str]) -> str:
    segments = [
        f"ISA*00*{'':10}*00*{'':10}*ZZ*{'DRILL':15}*ZZ*{'SLUICEHEALTH':15}*260901*0800*^*00501*{control:09}*0*P*:",
        f"GS*{group}*DRILL*SLUICEHEALTH*20260901*0800*{control}*X*{guide}",
        *(f"ST*{kind}*0001*{guide}", *body, f"SE*{len(body) + 2}*0001"),
        *(f"GE*1*{control}", f"IEA*1*{control:09}"),
    ]
    return "".join(f"{segment}~\n" for segment in segments)
