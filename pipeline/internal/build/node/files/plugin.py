"""Keeps the kernel and the GPU driver a matched set.

With best=True, dnf fails when it cannot take the newest of a package. So what
must wait is hidden from it, and named. Ansible and dnf-automatic call dnf as a
library, so nothing here looks at the command line.
"""

import copy
import glob
import logging
import os
import subprocess

import dnf
import hawkey

logger = logging.getLogger("dnf")
WANTED = "/usr/share/%s/set" % NAME
STATE = "/var/lib/" + NAME
SELECT = "/usr/libexec/%s/select" % NAME
WAITS = "%s %s waits, with any security fix in it, "


def read(path):
    with open(path) as text:
        return text.read()


def read_set(path):
    """Returns the values of a set's file, as a list for each key."""
    values = {}
    for line in read(path).splitlines():
        key, _, value = line.partition(" ")
        values.setdefault(key, []).append(value)
    return values


def first(values, key):
    return values.get(key, [""])[0]


def kernel_of(relations):
    """Returns the kernel release in a package's provides or requires, or None."""
    for relation in relations:
        words = str(relation).lstrip("(").split()
        if words[:2] == [KERNEL, "="]:
            return words[2].rstrip(")")
    return None


def branch_of(release):
    return release.split(".")[0]


def numbers(release):
    return [int(part) for part in release.split(".") if part.isdigit()]


def guarded(step):
    """A fault here must not stop the node's other updates."""

    def run(*args, **options):
        try:
            step(*args, **options)
        except Exception as error:
            logger.warning("%s: %r", NAME, error)

    return run


class Driver(dnf.Plugin):
    name = NAME

    def __init__(self, base, cli):
        super().__init__(base, cli)
        self.hidden, self.waiting, self.upgrade = [], [], None
        self.before("install", self.release_hold)
        self.before("autoremove", self.keep_sets)
        self.before("resolve", self.adjust_goal)

    def before(self, method, step):
        original = getattr(self.base, method)

        def both(*args, **options):
            if self.applies():
                guarded(step)(*args, **options)
            return original(*args, **options)

        setattr(self.base, method, both)

    def applies(self):
        return self.base.conf.installroot == "/" and os.path.exists(WANTED)

    def query(self):
        return self.base.sack.query()

    def hide(self, packages):
        packages = list(packages)
        self.hidden += packages
        self.base.sack.add_excludes(self.query().filter(pkg=packages))

    @guarded
    def sack(self):
        self.hidden, self.waiting, self.upgrade = [], [], None
        if not self.applies() or not self.query().available():
            return
        wanted = read_set(WANTED)
        if first(wanted, "vendor"):
            self.hold_vendors_driver(wanted)
        self.upgrade = self.find_upgrade(wanted)
        if not first(wanted, "vendor"):
            self.name_vendors_driver(wanted)
        if first(wanted, "hold"):
            self.hold_kernels()
        for line in self.waiting:
            logger.warning("%s: %s", NAME, line)
        if os.access(STATE, os.W_OK):
            with open(STATE + "/waiting", "w") as text:
                text.write("".join(line + "\n" for line in self.waiting))
        subprocess.call([SELECT, "check"])

    @guarded
    def transaction(self):
        if self.applies():
            subprocess.call([SELECT])
            if any(kernel_of(package.provides) for package in self.base.transaction.install_set):
                subprocess.call([SELECT, "check"])

    def sets(self):
        """Returns the sets whose packages are all there, the most recently installed first."""
        installed = self.query().installed()
        sets = [read_set("%s/sets/%s" % (STATE, name)) for name in read(STATE + "/order").split()]
        return [one for one in sets if all(installed.filter(name=name) for name in one["needs"])]

    def top_package(self, wanted):
        """Returns the name of the node package, or of the driver package where that is all."""
        name = first(wanted, "package")
        node = name.replace(NAME, STACK + "-node", 1)
        return node if self.query().installed().filter(name=node) else name

    def hold_vendors_driver(self, wanted):
        """Hides the other releases of each package that is installed at the modules' release."""
        release = first(wanted, "release")
        names = [package.name for package in self.query().installed().filter(version=release) if not package.name.startswith(STACK + "-")]
        newer = list(self.query().upgrades().filter(name=names).filter(version__neq=release))
        if not newer:
            return
        offered = max((package.version for package in newer), key=lambda one: (branch_of(one) == branch_of(release), numbers(one)))
        top = self.top_package(wanted).replace("-nv%s-" % branch_of(release), "-nv%s-" % branch_of(offered))
        self.waiting.append(
            WAITS % ("driver", offered)
            + "because the modules are %s. To take it, publish its modules, then: dnf install --allowerasing %s" % (release, top))
        self.hide(newer)

    def name_vendors_driver(self, wanted):
        ours = self.upgrade.version.split("+")[0] if self.upgrade else first(wanted, "release")
        theirs = [package.version for package in self.query().available().filter(name=wanted.get("provides", []))]
        offered = max([ours] + [one for one in theirs if branch_of(one) == branch_of(ours)], key=numbers)
        if offered != ours:
            self.waiting.append(WAITS % ("driver", offered) + "until the stack has it. To take it, publish it, then: dnf upgrade")

    def find_upgrade(self, wanted):
        """Returns the newest driver package that installs without erasing another, and hides the newer ones."""
        name = first(wanted, "package")
        family = [name, name.replace(NAME, STACK + "-node", 1), NAME, STACK + "-node"]
        for package in sorted(self.query().upgrades().filter(name=name), reverse=True):
            goal = hawkey.Goal(self.base.sack)
            goal.install(package=package)
            if goal.run():
                return package
            release, kernel = package.version.split("+")[0], kernel_of(package.requires)
            if kernel and not self.query().filter(provides=KERNEL + " = " + kernel):
                self.waiting.append(
                    WAITS % ("kernel", kernel)
                    + "and %s with it, because no repository offers it. To take it, enable one that does, then: dnf upgrade" % package)
            elif not any(line.startswith("driver %s " % release) for line in self.waiting):
                self.waiting.append(
                    WAITS % ("driver", release)
                    + "because %s does not fit beside what is installed. To take it: dnf install --allowerasing %s"
                    % (package, self.top_package(wanted)))
            self.hide(self.query().upgrades().filter(name=family, version=package.version))
        return None

    def hold_kernels(self):
        """Hides each newer kernel that has no modules, with what is built from its source."""
        covered = [first(one, "kernel") for one in self.sets()] + [self.upgrade and kernel_of(self.upgrade.requires)]
        kernels = self.query().upgrades().filter(provides=KERNEL)
        fine = {package.sourcerpm for package in kernels if kernel_of(package.provides) in covered}
        held = [package for package in kernels if package.sourcerpm not in fine]
        if not held:
            return
        newest = max(held)
        if newest == max(kernels):
            self.waiting.append(
                WAITS % ("kernel", kernel_of(newest.provides))
                + "until its modules are published. To take it without them: dnf install %s-%s-%s"
                % (newest.source_name, newest.version, newest.release))
        self.hide(self.built_with(held))

    def built_with(self, kernels):
        """Returns the packages of the kernels' sources, but for those that fit any kernel and have no other version.

        A repository may offer only the newest kernel-headers, and no compiler installs without one.
        """
        packages = set(self.query().available().filter(sourcerpm=list({kernel.sourcerpm for kernel in kernels})))
        others = {other.name for other in self.query().filter(name=[package.name for package in packages]) if other not in packages}
        releases = {kernel_of(kernel.provides) for kernel in kernels}

        def names_a_kernel(package):
            return any(release in str(relation) for relation in list(package.provides) + list(package.requires) for release in releases)

        return [package for package in packages if package.name in others or names_a_kernel(package)]

    def release_hold(self, pkg_spec, *args, **options):
        """Holds nothing from a command that names a package of the stack, or the very version that waits."""
        named = tuple("%s-%s-%s" % (package.name, package.version, package.release) for package in self.hidden)
        if self.hidden and pkg_spec.startswith((NAME, STACK + "-node", STACK + "-stack") + named):
            self.base.sack.remove_excludes(self.base.sack.query(flags=hawkey.IGNORE_EXCLUDES).filter(pkg=self.hidden))
            self.hidden, self.upgrade = [], None

    def adjust_goal(self, allow_erasing=False):
        def trial(best):
            goal = copy.deepcopy(self.base._goal)
            return goal if goal.run(allow_uninstall=allow_erasing, force_best=best) else None

        kernel = self.upgrade and kernel_of(self.upgrade.requires)
        if not kernel and not self.waiting:
            return
        goal = trial(self.base.conf.best)
        if goal is None and self.waiting:
            # The newest of another package may need what waits. dnf then skips it, and says so.
            goal = trial(False)
            self.base.conf.best = self.base.conf.best and goal is None
        # A command may take only the kernel, as --security does.
        if goal is not None and kernel and any(kernel_of(package.provides) == kernel for package in goal.list_installs()):
            self.base._goal.install(package=self.upgrade)

    def keep_sets(self, *args, **options):
        """Keeps autoremove from each installed kernel's modules, and from the running driver's user space."""
        if any(args) or any(options.values()):
            return
        installed = self.query().installed()
        needs = [("kernel", kernel_of(package.provides)) for package in installed.filter(provides=KERNEL)]
        needs += [("release", read(path).strip()) for path in glob.glob("/sys/module/%s/version" % first(read_set(WANTED), "module"))]
        sets, kept = self.sets(), set()
        for key, value in needs:
            kept.update(installed.filter(name=next((one["needs"] for one in sets if first(one, key) == value), [])))
        added = kept
        while added:
            added = set(installed.filter(provides=[need for package in added for need in package.requires])) - kept
            kept |= added
        remove = self.base.package_remove
        self.base.package_remove = lambda package: 0 if package in kept else remove(package)
