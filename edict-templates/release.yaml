# yaml-language-server: $schema=../schemas/court.json
kind: court
title: Prepare a release
description: Set the version, write the notes, test the built package, and say go or no-go. Publishes nothing.
inputs:
  version:
    description: The version to prepare
    default: the next one that the changes call for, by the project's own scheme
  since:
    description: The release to compare with
    default: the latest release tag, or the start of the history if there is none
edict: |
  Prepare a release, up to the point where a person has only to commit, tag and publish.

  Version: ${{ inputs.version }}
  Changes since: ${{ inputs.since }}

  Follow the project's own release procedure, if it has one. Learn what changed from the diff as well
  as from the commit messages, and look above all for what breaks existing users.

  It is done when:
  - the version fits the changes, and is the same in every place that states it;
  - the notes give every change that users will notice, breaking ones first, each with how to upgrade;
  - the project's tests and checks pass;
  - the package has been built, installed in a clean place, and run from there;
  - it holds all that it needs, its licence included, and no secret or stray file.

  Report go or no-go first, with the blockers. Then give the version and why, the notes, each check
  with its result, the platforms that were not tried, and the exact commands that remain, with the way
  to withdraw the release. A check that could not be run has not passed.

  Do not commit, tag, push, upload or deploy, and run no release script that would. Fix no bugs and
  upgrade no dependencies: report a blocker and leave it. Build in a copy under $FORMATION_SCRATCH,
  and keep any uncommitted work that is already here.
# In this order, so that what is tested has the new version and notes in it.
ministries: [rites, works, revenue, war, justice]
writes: []
triage: false
bureaus: false
stageTimeout: 1h
tokenBudget: 15000000
offices:
  secretariat:
    brief: >-
      Settle the range of commits and the version, and state both in every order. Rites writes the
      notes, works sets the version, revenue checks the dependencies, war builds and tests, and justice
      inspects what would ship.
  chancellery:
    brief: >-
      Read any release script that an order would run, and veto the order if it commits, tags or
      publishes. Veto a version that hides a breaking change.
  rites:
    writes: ['*.md', '*.mdx', '*.rst', '*.adoc', 'README*', 'CHANGE*', 'ChangeLog*', 'HISTORY*', 'NEWS*', 'RELEASE*',
             changelog, docs/, doc/, changelog.d/, newsfragments/, .changeset/]
    brief: >-
      Compare the public interface with that of the last release. Write for a user who is deciding
      whether to upgrade, in the changelog's existing format, and leave out internal changes.
  works:
    writes: ['**'] # a version can be stated in any file
    brief: >-
      Search for the old version, and change it only where it means this project's current one:
      manifests, constants, the project's own entry in a lock file. If the version comes from the tag,
      change nothing.
  revenue:
    brief: >-
      Check that lock files match the manifests, that no dependency is a local path, a branch or a
      pre-release, and that the licences of new ones allow shipping them.
  war:
    brief: >-
      Run what CI runs. Then test the built package and not the source tree: install it anew, ask for
      its version, and run the README's first example. Try an upgrade from the last release if you can.
  justice:
    brief: >-
      Build the package and list its files. Look for keys, private addresses, debug settings and
      migrations that cannot be reversed. For a secret, give the file and line and never the value.
  censorate:
    brief: >-
      Hold the notes against the history in both directions. Charge a "go" that rests on a check that
      failed or never ran.
