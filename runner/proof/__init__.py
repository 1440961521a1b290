"""Would the tests notice if this change were wrong?"""
