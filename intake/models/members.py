"""Members, their families and their history.

A family or member takes the id of the record that adds it. A preview can thus name rows that do not exist yet, and is
applied by `INSERT … SELECT` alone.

The keys that every such row has are not constraints in the database, since PostgreSQL would check each one row by row.
A family is written with its members, and is never deleted. The constraints on a file's blocks or records, and on the
file itself, keep the file, its profile and version, and the group customer from being deleted.
"""

from django.db import models
from django.db.models import Q

from engine.models.fields import BulkJSONField
from intake.models.files import IntakeFile, IntakeRecord
from intake.models.profiles import GroupCustomer, IntakeProfile, ProfileVersion


class Family(models.Model):
    id = models.BigIntegerField(primary_key=True)
    group = models.ForeignKey(GroupCustomer, models.PROTECT, related_name="+", db_index=False, db_constraint=False)
    number = models.TextField()

    class Meta:
        verbose_name_plural = "families"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["number", "group"], name="one_family_per_number")]

    def __str__(self) -> str:
        return f"Family {self.pk}"


class Member(models.Model):
    id = models.BigIntegerField(primary_key=True)
    group = models.ForeignKey(
        GroupCustomer,
        models.PROTECT,
        related_name="members",
        verbose_name="group customer",
        db_index=False,
        db_constraint=False,
    )
    number = models.TextField("member id", null=True)  # noqa: DJ001 - Many dependents have none, and NULLs may repeat.
    family = models.ForeignKey(Family, models.PROTECT, related_name="members", db_constraint=False)
    is_subscriber = models.BooleanField()
    search_name = models.TextField(blank=True, help_text="Last and first name, without case or accents.")
    data = BulkJSONField()
    version = models.IntegerField()
    layout = models.ForeignKey(
        ProfileVersion,
        models.PROTECT,
        related_name="+",
        db_index=False,
        db_constraint=False,
        help_text="The record schema of the last file that changed the member.",
    )
    added_by = models.ForeignKey(
        IntakeProfile,
        models.PROTECT,
        null=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
        help_text="The profile that loaded all of the member's coverage, except where the notes name another.",
    )
    notes = BulkJSONField(null=True, help_text="On coverage, as `rules.members.spans` describes.")
    active = models.BooleanField(db_default=True, help_text="Unless the member was merged, or their file reversed.")
    former_number = models.TextField(null=True, help_text="While inactive, the member has no id but this.")  # noqa: DJ001
    merged_into = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        related_name="+",
        db_index=False,
        help_text="The member that stands for this inactive one, since staff found the two to be one person.",
    )

    class Meta:
        default_permissions = ("view",)
        permissions = [
            ("correct_member", "Can correct a member's id, and merge two members"),
            ("export_coverage", "Can export who was covered"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["number", "group"], name="one_member_per_id"),
            models.UniqueConstraint(fields=["family"], condition=Q(is_subscriber=True), name="one_subscriber"),
        ]
        indexes = [
            models.Index(fields=["group", "id"], name="members_by_group"),
            models.Index(fields=["former_number", "group"], condition=Q(active=False), name="inactive_members"),
        ]

    def __str__(self) -> str:
        return f"Member {self.pk}"


class MemberChange(models.Model):
    """One member as one record leaves them: a line of the file's preview and, once applied, of the member's history."""

    file = models.ForeignKey(IntakeFile, models.PROTECT, related_name="changes", db_index=False, db_constraint=False)
    record = models.ForeignKey(
        IntakeRecord,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
        help_text="None for a member whom the file left out.",
    )
    family_group = models.TextField()
    step = models.SmallIntegerField(
        help_text="1 with the subscribers, 2 with the dependents, 3 left out, 4 the reversal."
    )
    last_of_step = models.BooleanField(help_text="No later change of this step has the same member.")
    member = models.ForeignKey(Member, models.DO_NOTHING, related_name="changes", db_index=False, db_constraint=False)
    version = models.IntegerField(help_text="The member's version after the change.")
    member_number = models.TextField(null=True)  # noqa: DJ001 - Copied to the member.
    left_number = models.TextField(null=True, help_text="The id that the change took from the member.")  # noqa: DJ001
    family = models.ForeignKey(Family, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    family_number = models.TextField()
    left_family_number = models.TextField(blank=True)
    is_subscriber = models.BooleanField()
    search_name = models.TextField(blank=True)
    before = BulkJSONField(null=True, help_text="Empty for a member that is added.")
    after = BulkJSONField()
    notes = BulkJSONField(null=True)
    ends_coverage = models.BooleanField(db_default=False, help_text="With no other plan to replace it.")
    active = models.BooleanField(db_default=True)
    applied = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        constraints = [
            # Two changes to the same version of a member cannot both apply, so no update is ever lost.
            models.UniqueConstraint(fields=["member", "version"], condition=Q(applied=True), name="one_change_each")
        ]
        indexes = [
            models.Index(fields=["file", "step", "family_group"], name="changes_by_family_group"),
            models.Index(fields=["left_number"], condition=Q(left_number__isnull=False), name="former_ids"),
        ]

    def __str__(self) -> str:
        return f"Version {self.version}"
