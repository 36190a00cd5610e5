from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("engine", "0014_inbox_flaws")]

    operations = [
        migrations.RenameField("alertdelivery", "free_at", "lease_until"),
        migrations.AlterField("alertdelivery", "lease_until", models.DateTimeField(null=True)),
        migrations.AddField("outboxmessage", "token", models.CharField(blank=True, db_default="", max_length=32)),
        migrations.CreateModel(
            name="ListenerTurn",
            fields=[
                ("channel", models.CharField(max_length=50, primary_key=True, serialize=False)),
                ("token", models.CharField(blank=True, max_length=32)),
                ("lease_until", models.DateTimeField(null=True)),
            ],
            options={"default_permissions": ()},
        ),
    ]
