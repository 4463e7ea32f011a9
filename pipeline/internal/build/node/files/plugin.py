"""Keeps the kernel and the GPU driver a matched set.

With best=True, dnf fails when it cannot take the newest of a package. So what
must wait is hidden from it, and named.
"""

import copy
import glob
import logging
import os

import dnf
import hawkey

logger = logging.getLogger("dnf")
STATE = "/var/lib/" + NAME


def read_set(path):
    """Returns the values of a set's file, as a list for each key."""
    values = {}
    with open(path) as lines:
        for line in lines:
            key, _, value = line.strip().partition(" ")
            values.setdefault(key, []).append(value)
    return values


def kernel_of(package, relations):
    """Returns the kernel release that a package provides or requires, or None."""
    for relation in getattr(package, relations):
        words = str(relation).lstrip("(").split()
        if words[:2] == ["kernel-uname-r", "="]:
            return words[2].rstrip(")")
    return None


def guarded(hook):
    """A fault here must not stop the node's other updates."""

    def run(self):
        try:
            hook(self)
        except Exception as error:
            logger.warning("%s: %r", NAME, error)

    return run


class Driver(dnf.Plugin):
    name = NAME

    def path(self, name):
        return os.path.join(self.base.conf.installroot, name.lstrip("/"))

    @guarded
    def sack(self):
        if not os.path.exists(self.path("/usr/share/%s/set" % NAME)):
            return
        self.wanted = read_set(self.path("/usr/share/%s/set" % NAME))
        self.installed = self.base.sack.query().installed()
        self.sets = [read_set(name) for name in glob.glob(self.path(STATE + "/sets/*"))]
        self.sets = [one for one in self.sets if all(self.installed.filter(name=name) for name in one.get("needs", []))]
        self.waiting = []
        command = getattr(self.cli, "command", None)
        verb = command.aliases[0] if command else ""

        # Another release is taken by an install command, which may erase what is in its way.
        self.upgrade = None
        if verb not in ("install", "swap", "downgrade"):
            self.hold_vendors_driver()
        self.upgrade = self.find_upgrade(hide=verb not in ("install", "swap", "downgrade"))
        if self.wanted.get("hold") == ["yes"]:
            self.hold_kernels(hide=verb not in ("install", "swap", "downgrade"))
        if verb == "autoremove":
            self.keep_sets()
        self.tell()

    def hide(self, packages):
        self.base.sack.add_excludes(self.base.sack.query().filter(pkg=list(packages)))

    def hold_vendors_driver(self):
        """Hides the other releases of each package that is installed at the modules' release."""
        if self.wanted.get("vendor") != ["yes"]:
            return
        release = self.wanted["release"][0]
        names = [package.name for package in self.installed.filter(version=release) if not package.name.startswith(STACK + "-")]
        newer = self.base.sack.query().upgrades().filter(name=names).filter(version__neq=release)
        if newer:
            self.waiting.append(
                "driver %s waits, with any security fix in it, because the modules are %s. To take it, publish its modules, then: "
                "dnf install --allowerasing %s" % (max(newer).version, release, self.wanted["package"][0]))
            self.hide(newer)

    def find_upgrade(self, hide):
        """Returns the newest driver package that installs without erasing another, and hides the newer ones."""
        name = self.wanted["package"][0]
        for package in sorted(self.base.sack.query().upgrades().filter(name=name), reverse=True):
            goal = hawkey.Goal(self.base.sack)
            goal.install(package=package)
            if goal.run():
                return package
            if hide:
                self.waiting.append(
                    "%s %s waits, because it does not fit beside what is installed. To take it: dnf install --allowerasing %s"
                    % (name, package.version, name))
                self.hide([package])
                node = name.replace(NAME, STACK + "-node", 1)
                self.hide(self.base.sack.query().upgrades().filter(name=[node, NAME, STACK + "-node"], version=package.version))
        return None

    def hold_kernels(self, hide):
        """Hides each newer kernel that has no modules, with all that is built from its source."""
        coming = self.upgrade and kernel_of(self.upgrade, "requires")
        covered = [coming] + [one["kernel"][0] for one in self.sets if "kernel" in one]
        kernels = self.base.sack.query().upgrades().filter(provides="kernel-uname-r")
        fine = {package.sourcerpm for package in kernels if kernel_of(package, "provides") in covered}
        held = [package for package in kernels if package.sourcerpm not in fine]
        if held and hide:
            newest = max(held)
            self.waiting.append(
                "kernel %s waits, with any security fix in it, until its modules are published. To take it without them: "
                "dnf --disableplugin=%s upgrade kernel" % (kernel_of(newest, "provides"), NAME))
            self.hide(self.base.sack.query().available().filter(sourcerpm=list({package.sourcerpm for package in held})))
        if coming:
            self.bring_modules_with(coming)

    def bring_modules_with(self, kernel):
        """Adds the driver package to a command that takes only the kernel, as --security does."""
        resolve = self.base.resolve

        def resolve_with_modules(*args, **options):
            trial = copy.deepcopy(self.base._goal)
            if trial.run(allow_uninstall=True) and any(kernel_of(package, "provides") == kernel for package in trial.list_installs()):
                if not any(package.name.startswith(NAME + "-") for package in trial.list_installs() + trial.list_upgrades()):
                    self.base._goal.install(package=self.upgrade)
            return resolve(*args, **options)

        self.base.resolve = resolve_with_modules

    def keep_sets(self):
        """Keeps autoremove from each installed kernel's modules, and from the running driver's user space."""
        with open(self.path(STATE + "/order")) as lines:
            order = lines.read().split()
        kernels = [kernel_of(package, "provides") for package in self.installed.filter(provides="kernel-uname-r")]
        version = "/sys/module/%s/version" % self.wanted.get("module", [""])[0]
        releases = []
        if os.path.exists(version):
            with open(version) as text:
                releases.append(text.read().strip())
        for one in sorted(self.sets, key=lambda one: order.index("%s_%s" % (one["release"][0], one.get("kernel", [""])[0]))):
            for wanting, key in ((kernels, "kernel"), (releases, "release")):
                if one.get(key, [""])[0] in wanting:
                    wanting[:] = [value for value in wanting if value != one[key][0]]
                    self.hide(self.installed.filter(name=one["needs"]))

    def tell(self):
        for line in self.waiting:
            logger.warning("%s: %s", NAME, line)
        if os.geteuid() == 0 and self.base.sack.query().available():
            with open(self.path(STATE + "/waiting"), "w") as text:
                text.write("".join(line + "\n" for line in self.waiting))
