/*
 * What a node can see of the real module on a machine with a switch and no GPU.
 * The messages, file formats and the ioctl's layout are the real one's interface.
 */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>
#include <linux/utsname.h>

#define NVIDIA_MAJOR 195
#define GPU_MINORS 248
#define CONTROL_MINOR 255
#define BANNER "NVIDIA UNIX Open Kernel Module for %s  " NV_VERSION_STRING "  Release Build  (stand-in)  Mon Jan  1 00:00:00 UTC 2024\n"

/* No parameter appears in sysfs, so only the params file shows what is in force. */
#define PARAMETER(name, c_type, type, value) static c_type NVreg_##name = value; module_param(NVreg_##name, type, 0)
PARAMETER(ModifyDeviceFiles, int, int, 1);
PARAMETER(DeviceFileUID, int, int, 0);
PARAMETER(DeviceFileGID, int, int, 0);
PARAMETER(DeviceFileMode, int, int, 0666);
PARAMETER(EnableStreamMemOPs, int, int, 0);
PARAMETER(RestrictProfilingToAdminUsers, int, int, 1);
PARAMETER(RegistryDwords, char *, charp, NULL);
PARAMETER(RegistryDwordsPerDevice, char *, charp, NULL);

static int show_params(struct seq_file *out, void *unused)
{
#define NUMBER(name) seq_printf(out, #name ": %u\n", NVreg_##name)
#define TEXT(name) seq_printf(out, #name ": \"%s\"\n", NVreg_##name ?: "")
	NUMBER(ModifyDeviceFiles);
	NUMBER(DeviceFileUID);
	NUMBER(DeviceFileGID);
	NUMBER(DeviceFileMode);
	NUMBER(EnableStreamMemOPs);
	/* The real file, too, shows this one under another name. */
	seq_printf(out, "RmProfilingAdminOnly: %u\n", NVreg_RestrictProfilingToAdminUsers);
	TEXT(RegistryDwords);
	TEXT(RegistryDwordsPerDevice);
	return 0;
}

static int show_version(struct seq_file *out, void *unused)
{
	seq_printf(out, "NVRM version: " BANNER "GCC version:  gcc version " __VERSION__ "\n", init_utsname()->machine);
	return 0;
}

struct handshake {
	u32 command, understood;
	char release[64];
};
#define HANDSHAKE _IOWR('F', 210, struct handshake)
#define ONLY_ASKING '2'

static long control_ioctl(struct file *file, unsigned int request, unsigned long address)
{
	struct handshake client;
	long result = 0;

	if (request != HANDSHAKE)
		return -EINVAL;
	if (copy_from_user(&client, (void __user *)address, sizeof(client)))
		return -EFAULT;
	client.release[sizeof(client.release) - 1] = '\0';
	if (client.command != ONLY_ASKING && strcmp(client.release, NV_VERSION_STRING)) {
		pr_warn("NVRM: API mismatch: the client has the version %s, but\n"
			"NVRM: this kernel module has the version " NV_VERSION_STRING ".\n", client.release);
		result = -EINVAL;
	}
	client.understood = 1;
	strcpy(client.release, NV_VERSION_STRING);
	return copy_to_user((void __user *)address, &client, sizeof(client)) ? -EFAULT : result;
}

static int gpu_open(struct inode *inode, struct file *file) { return -ENODEV; }

static const struct file_operations control = { .owner = THIS_MODULE, .unlocked_ioctl = control_ioctl };
static const struct file_operations gpu = { .owner = THIS_MODULE, .open = gpu_open };

static const struct pci_device_id switches[] = {
	{ PCI_DEVICE(0x10de, PCI_ANY_ID), .class = 0x068000, .class_mask = ~0 },
	{}
};
MODULE_DEVICE_TABLE(pci, switches);

static struct proc_dir_entry *driver_dir, *switch_dir;

static int __init nvidia_init(void)
{
	struct pci_dev *found = NULL;
	int error;

	do
		found = pci_get_class(switches->class, found);
	while (found && found->vendor != switches->vendor);
	if (!found) {
		pr_warn("NVRM: No NVIDIA GPU found.\n");
		return -ENODEV;
	}
	/* The real module logs an empty error, and fails to probe a faked switch. */
	pr_err("\n");
	pr_warn("nvidia-nvswitch: probe of %s failed with error -22\n", pci_name(found));
	pci_dev_put(found);

	error = __register_chrdev(NVIDIA_MAJOR, 0, GPU_MINORS, "nvidia", &gpu);
	if (error)
		return error;
	error = __register_chrdev(NVIDIA_MAJOR, CONTROL_MINOR, 1, "nvidiactl", &control);
	if (error) {
		__unregister_chrdev(NVIDIA_MAJOR, 0, GPU_MINORS, "nvidia");
		return error;
	}
	driver_dir = proc_mkdir("driver/nvidia", NULL);
	proc_mkdir("gpus", driver_dir);
	proc_create_single("version", 0444, driver_dir, show_version);
	proc_create_single("params", 0444, driver_dir, show_params);
	switch_dir = proc_mkdir("driver/nvidia-nvswitch", NULL);
	proc_mkdir("devices", switch_dir);
	pr_warn("NVRM: loading " BANNER, init_utsname()->machine);
	return 0;
}

static void __exit nvidia_exit(void)
{
	proc_remove(switch_dir);
	proc_remove(driver_dir);
	__unregister_chrdev(NVIDIA_MAJOR, CONTROL_MINOR, 1, "nvidiactl");
	__unregister_chrdev(NVIDIA_MAJOR, 0, GPU_MINORS, "nvidia");
}
module_init(nvidia_init);
module_exit(nvidia_exit);

MODULE_ALIAS_CHARDEV_MAJOR(NVIDIA_MAJOR);
MODULE_FIRMWARE("nvidia/" NV_VERSION_STRING "/gsp_tu10x.bin");
MODULE_FIRMWARE("nvidia/" NV_VERSION_STRING "/gsp_ga10x.bin");
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION(NV_VERSION_STRING);
