"""Courts: one large task split among ministries, under review and a budget."""
